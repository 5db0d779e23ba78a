// Stored language models: packed files, model directories, checkpoints and Hugging Face's files.
#include <filesystem>
#include <numeric>

#include "fit/records/checkpoint.h"
#include "fit/records/report.h"
#include "formats/directory/model_description.h"
#include "formats/directory/model_directory.h"
#include "formats/huggingface/transformer_config.h"
#include "formats/model_facts.h"
#include "formats/packed/packed_file.h"
#include "fuzz/harness.h"
#include "io/safetensors.h"
#include "nnet/packing.h"
#include "recipe/objective_record.h"
#include "score/scorer.h"
#include "text/tokenizer/tokenizer.h"

namespace buna::fuzz {
namespace {

void safetensors(std::string_view bytes) {
  SafetensorsReader file(scratch_file(bytes));
  for (const std::string& name : file.names()) {
    const TensorInfo& info = file.info(name);
    if (info.type != ElementType::kFloat32) continue;
    const SharedArray<float> mapped = file.map<float>(name, info.shape);
    BUNA_ASSERT(std::vector(mapped.begin(), mapped.end()).size() == file.read<float>(name).size());
  }
}

void packed_model(std::string_view bytes) {
  const bool normalize = take_choice(&bytes, 2) == 1;
  const ScoringModel model(read_packed_file(safetensors_file(bytes)), normalize);
  std::vector<int32_t> words;
  if (const Tokenizer* tokenizer = model.vocabulary().tokenizer()) {
    tokenizer->encode("the cat purrs", &words);
  } else {
    for (const char* word : {"the", "cat", "purrs"}) model.spell(word, &words);
  }
  words.push_back(model.eos());
  Scorer scorer(model);
  std::vector<HistoryId> histories{Scorer::start()};
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    histories.push_back(scorer.successor(histories.back(), words[i]));
  }
  std::vector<float> scores(words.size());
  scorer.score(histories, words, scores);
  model.vocabulary().checksum();  // reads every word
}

// What adaptation and rnnlm-export do with one.
void converted_model(std::string_view bytes) {
  Model model = read_packed_file(safetensors_file(bytes));
  if_small([&] {
    unpack(model.network);
    compact(model, true);
  });
}

void checkpoint(std::string_view bytes) {
  static const Corpus corpus = [] {
    CorpusOptions options;
    options.spool_directory = scratch_path("");
    return Corpus({tiny_model_directory() + "/../text"}, options);
  }();
  const std::string path = safetensors_file(bytes);
  const Recipe recipe = read_checkpoint_recipe(path);
  Matrix state(3, 3);
  const FitProgress progress =
      read_checkpoint(path, {}, recipe, device(), {{"none", "embedding"}, {View(), state.view()}});
  report_page("name", {}, progress.metrics, progress.curves);

  SparseMatrix features;
  features.offsets.resize(corpus.vocabulary().size() + 1);
  StreamedBatch batch;
  BatchStream(corpus, features, {}, {0, 16, recipe.num_samples}, progress.position).next(&batch);
}

void transformer_config(std::string_view bytes) { TransformerConfig::parse(bytes); }

void tokenizer(std::string_view bytes) {
  std::vector<int32_t> rows, lengths;
  const Tokenizer read(std::string(bytes), 400);
  read.encode_words(" the cat's 12\tcafe\u0301s <x> ", &rows, &lengths);
  BUNA_ASSERT(std::accumulate(lengths.begin(), lengths.end(), size_t{0}) == rows.size());
  read.guess_log_unigram();
}

void description(std::string_view bytes) { ModelDescription::read(scratch_file(bytes)); }

void training_record(std::string_view bytes) {
  namespace fs = std::filesystem;
  const fs::path folder = scratch_path("recorded");
  fs::create_directories(folder);
  fs::copy_file(fs::path(tiny_model_directory()) / model_file::kDescription,
                folder / model_file::kDescription, fs::copy_options::skip_existing);
  scratch_file(bytes, "recorded/training.json");
  training_facts(TrainingRecord::of_model(folder).value_or(TrainingRecord()));
}

void objective_record(std::string_view bytes) { ObjectiveRecord::read(scratch_file(bytes)); }

// As in a directory from Kaldi, no model.json vouches for the files.
void read_directory_with(const std::string& name, std::string_view bytes) {
  namespace fs = std::filesystem;
  using namespace model_file;
  const fs::path original = tiny_model_directory(), copy = scratch_path("model");
  fs::create_directories(copy / "config");
  for (const char* file : {kNetwork, kFeatureEmbedding, kWordFeatures, kWords}) {
    if (!fs::exists(copy / file)) fs::copy_file(original / file, copy / file);
  }
  fs::remove(copy / kSymbols);
  fs::remove(copy / kUnknownWord);
  scratch_file(bytes, "model/" + name);
  read_model_directory(copy);
}

void symbol_options(std::string_view bytes) { read_directory_with(model_file::kSymbols, bytes); }

void unknown_word(std::string_view bytes) { read_directory_with(model_file::kUnknownWord, bytes); }

}  // namespace

Target models() {
  return {{'s', safetensors},    {'p', packed_model}, {'e', converted_model},
          {'c', checkpoint},     {'j', description},  {'r', objective_record},
          {'o', symbol_options}, {'u', unknown_word}, {'g', training_record}};
}

Target huggingface() { return {{'h', transformer_config}, {'t', tokenizer}}; }

}  // namespace buna::fuzz
