// What rescoring reads: lattices, n-best lists, and old language models.
#include <filesystem>

#include "fuzz/harness.h"
#include "lat/formats/utterance_reader.h"
#include "lat/formats/utterance_writer.h"
#include "lat/recordings.h"
#include "lat/rescorer.h"
#include "rescore/lattices/ensemble.h"
#include "rescore/lattices/path_lists.h"
#include "rescore/lists/list_reader.h"
#include "rescore/lists/list_scorer.h"
#include "rescore/lists/list_writer.h"

namespace buna::fuzz {
namespace {

constexpr int32_t kFirstWord = 5, kLastWord = 9;

WordTable make_labels() {
  WordTable words;
  for (const char* word :
       {"<eps>", "<s>", "</s>", "<brk>", "<unk>", "a", "b", "c", "d", "e", "rare"}) {
    words.add(word);
  }
  return words;
}

const WordTable kLabels = make_labels();

// Four choices among all the words.
Utterance every_sentence() {
  Utterance utterance{"key", {5, 0, {}, {}}};
  for (int32_t state = 0; state < 4; ++state) {
    for (int32_t word = kFirstWord; word <= kLastWord; ++word) {
      utterance.lattice.arcs.push_back({state, state + 1, word, 1, 1});
    }
  }
  utterance.lattice.arcs.push_back({4, kEndState});
  return utterance;
}

// The result must be fit for another program to read.
void write_and_read(Utterance utterance, const CostScales& scales) {
  fold_costs(scales, &utterance.lattice);
  for (Arc& arc : utterance.lattice.arcs) arc.word = std::min(arc.word, kLastWord);
  utterance.key = "key";
  must_succeed([&] {
    const std::string table = "ark:" + scratch_path("copy");
    UtteranceWriter writer("lattice", table, 1, kLabels, kLabels.size());
    writer.write(utterance, scales.acoustic);
    writer.close();
    open_utterances("lattice", table, kLabels, kLabels.size())();
  });
}

const ModelSet& tiny_models() {
  static const ModelSet models({tiny_model_directory(), "", "", "", {}}, {});
  return models;
}

// One ensemble serves all runs, as it does all the utterances of a job.
void rescore(const Utterance& utterance, const OldLm* old_lm) {
  static Ensemble ensemble(tiny_models(), /*backward=*/false, kLabels, 3, /*priors=*/true);
  ensemble.set_weights({});
  Rescorer rescorer(old_lm, &kLabels, ensemble);

  const RescoringWeights weights;
  const Lattice pruned = rescorer.rescore(utterance, weights, {6, 20}).after;
  best_paths(pruned, weights.scales(), 3);
  count_oracle_errors("a e", utterance, kLabels, {}, 0.1F);
  write_and_read({"", pruned}, weights.scales());
  if (old_lm) return;
  static NetworkModel network(*tiny_models()[0].network(), 3);
  Rescorer adding(nullptr, nullptr, network);
  write_and_read({"", adding.add_rnnlm_costs(utterance, network, 0.5, {6, 200}).after},
                 {1, 0, 0, 0.5});
}

void rescore_all(const std::string& format, const std::string& name) {
  const UtteranceReader read = open_utterances(format, name, kLabels, kLabels.size());
  while (const std::optional<Utterance> utterance = read()) {
    // An SLF file's times may stand for hours of frames.
    if_small([&] { rescore(*utterance, nullptr); });
  }
}

void lattice_archive(std::string_view bytes) {
  rescore_all("lattice", "ark:" + scratch_file(bytes));
}

void nbest_archive(std::string_view bytes) { rescore_all("nbest", "ark:" + scratch_file(bytes)); }

void nbest_lines(std::string_view bytes) { rescore_all("nbest", scratch_file(bytes)); }

void slf(std::string_view bytes) { rescore_all("slf", scratch_file(bytes)); }

void references(std::string_view bytes) {
  const Transcripts lines(file_of(bytes));
  if (const std::string* text = lines.find("key")) {
    for (const bool flag : {false, true}) {
      count_oracle_errors(*text, every_sentence(), kLabels, {flag, true, !flag}, 0.1F);
    }
  }
}

void rescore_lists(ListReader& reader) {
  GivenWeights given;
  std::vector<HypothesisList> lists;
  while (std::optional<HypothesisList> list = reader.next()) lists.push_back(std::move(*list));
  ListScorer(tiny_models()).score(lists);
  const Calibration calibration = calibrate(lists, given);
  for (const HypothesisList& list : lists) json_line(list, calibration, tiny_models(), false);
}

void tsv(std::string_view bytes) { rescore_lists(*open_tsv_lists(scratch_file(bytes))); }

void jsonl(std::string_view bytes) { rescore_lists(*open_jsonl_lists(scratch_file(bytes))); }

// The bytes are the texts, a form feed, and the scores.
void espnet(std::string_view bytes) {
  const size_t cut = std::min(bytes.find('\f'), bytes.size());
  std::filesystem::create_directories(scratch_path("espnet/1best_recog"));
  scratch_file(bytes.substr(0, cut), "espnet/1best_recog/text");
  scratch_file(bytes.substr(std::min(cut + 1, bytes.size())), "espnet/1best_recog/score");
  rescore_lists(*open_espnet_lists(scratch_path("espnet")));
}

void recordings(std::string_view bytes) {
  const auto twice = [left = 2]() mutable {
    return left-- > 0 ? std::optional(every_sentence()) : std::nullopt;
  };
  RecordingReader(twice, scratch_file(bytes)).next();
}

void look_up_words(const OldLm& lm) {
  const std::unique_ptr<SearchModel> search = lm.begin_search();
  int32_t state = search->start();
  for (const int32_t word : {5, 5, 5, 5, 6, 7, 8, 9, 10, 1000, 1, 2, 5, kEndOfSentence}) {
    Step step{state, word};
    search->advance({&step, 1});
    state = step.next;
  }
}

}  // namespace

void old_lm(std::string_view bytes) {
  WordTable labels = kLabels;
  const std::unique_ptr<OldLm> lm = read_old_lm(scratch_file(bytes), &labels);
  look_up_words(*lm);
  rescore(every_sentence(), lm.get());
}

Target lattices() { return {{'l', lattice_archive}, {'g', old_lm}}; }

Target hypotheses() {
  return {
      {'s', slf}, {'n', nbest_lines}, {'a', nbest_archive}, {'r', references}, {'u', recordings}};
}

Target lists() { return {{'t', tsv}, {'j', jsonl}, {'e', espnet}}; }

Target carpa() { return {{'c', old_lm}}; }

}  // namespace buna::fuzz
