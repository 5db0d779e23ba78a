#include "recipe/derived_models.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "base/log.h"
#include "formats/directory/model_description.h"
#include "formats/directory/model_directory.h"
#include "formats/kaldi/average.h"
#include "io/line_reader.h"
#include "io/output.h"
#include "matrix/matrix_io.h"
#include "recipe/staged_model.h"
#include "text/features/feature_matrix.h"
#include "text/words/symbols.h"
#include "text/words/unigram.h"
#include "text/words/word_mapping.h"

namespace buna {
namespace {

namespace fs = std::filesystem;
using namespace model_file;

// A recogniser's words.txt, which need not have our special symbols.
WordTable read_word_ids(const std::string& path) {
  WordTable words;
  for (LineReader lines(plain_path(path)); lines.next_nonblank();) {
    const std::vector<std::string_view>& fields = lines.fields();
    const int32_t id = words.size();
    if (fields.size() != 2 || parse_number<int32_t>(fields[1]) != id) {
      lines.fail("expected `word {}`, found {}", id, in_quotes(lines.line()));
    }
    if (words.add(fields[0]) != id) lines.fail("{} is repeated", in_quotes(fields[0]));
  }
  return words;
}

// Those that exist.
void copy_files(const fs::path& from, const fs::path& to,
                std::initializer_list<const char*> files) {
  for (const char* file : files) {
    if (!fs::exists(from / file)) continue;
    Input input(plain_path(from / file));
    Output output(plain_path(to / file));
    for (std::string_view bytes; !(bytes = input.look_ahead(1)).empty(); input.skip(bytes.size())) {
      output.write(bytes);
    }
    output.close();
  }
}

Vocabulary new_vocabulary(const std::string& words_path, const Vocabulary& old) {
  WordTable words = read_word_ids(words_path);
  words.add(old.word(old.brk()));
  const std::string_view unknown = old.unk() == kNoWord ? "" : old.word(old.unk());
  const bool listed = words.find(unknown) != kNoWord;
  Vocabulary vocabulary =
      with_context(words_path, [&] { return Vocabulary(std::move(words), listed ? unknown : ""); });
  if (!unknown.empty() && vocabulary.unk() == kNoWord) {
    BUNA_WARN("{} lacks the model's unknown word, {}", words_path, unknown);
  }
  return vocabulary;
}

// Otherwise all new words have one embedding, which makes them likelier than most old ones.
bool can_describe_new_words(const std::vector<Feature>& features) {
  return std::any_of(features.begin(), features.end(), [](const Feature& feature) {
    return feature.kind != FeatureKind::kConstant && feature.kind != FeatureKind::kSpecial &&
           feature.kind != FeatureKind::kWord;
  });
}

}  // namespace

void change_vocabulary(const std::string& words_path, const std::string& in, const std::string& out,
                       double new_word_probability) {
  if (!(new_word_probability > 0 && new_word_probability <= 1)) {
    fail("a new word's probability must be above 0 and at most 1, not {}", new_word_probability);
  }
  const fs::path from = in;
  refuse_to_replace(out, words_path);
  Model old = read_model_directory(in);
  if (old.words().subwords()) fail("{} has subwords, and so can spell any word already", in);
  if (!fs::exists(from / kFeatures) || !fs::exists(from / kFeatureEmbedding)) {
    fail("only a model with word features can take new words, and {} lacks {} or {}", in, kFeatures,
         kFeatureEmbedding);
  }
  Vocabulary vocabulary = new_vocabulary(words_path, old.words());
  vocabulary.set_reads_prose(old.words().reads_prose());
  EmbeddingSpec embedding = std::exchange(old.embedding, {}).editable();
  if (!embedding.word_features) embedding.table = read_matrix(plain_path(from / kFeatureEmbedding));
  const std::vector<Feature> features = read_feature_list(from, embedding.table.rows());

  const std::vector<int32_t> old_ids = match_words(vocabulary, old.words());
  for (int32_t id = 0; id < vocabulary.size(); ++id) {
    if (old_ids[id] != kNoWord || vocabulary.word(id) == "#0") continue;
    if (can_describe_new_words(features)) break;
    fail("{} has no features for a new word, such as {}; add it with rnnlm-fit --init --words", in,
         in_quotes(vocabulary.word(id)));
  }

  const std::vector<double> old_probs = read_directory_unigram(in, old.words().size());
  std::vector<double> probs;
  if (!old_probs.empty()) {
    for (const int32_t id : old_ids) {
      probs.push_back(id == kNoWord ? new_word_probability : old_probs[id]);
    }
  }
  const auto features_of = [&](const Vocabulary& words, const std::vector<double>& unigram) {
    return with_context(from / kUnigram,
                        [&] { return make_word_features(words, features, unigram, {"#0"}); });
  };
  const SparseMatrix& word_features = embedding.word_features.emplace(merge_word_features(
      old_ids, features_of(old.words(), old_probs),
      features_of(vocabulary, std::vector<double>(vocabulary.size(), new_word_probability))));

  const StagedFiles staged = stage_model(out, from);
  const fs::path& to = staged.folder();
  write_vocabulary_files(to, vocabulary);
  if (!probs.empty()) write_unigram_probs(plain_path(to / kUnigram), probs);
  write_word_features(plain_path(to / kWordFeatures), word_features);
  write_matrix(plain_path(to / kWordEmbedding),
               word_embedding(word_features, embedding.table.view()).view());
  copy_files(from, to, {kFeatures, kDataWeights, kXconfig, kFeatureEmbedding});
  const char* network_file = network_file_in(in);
  if (InputNgrams& ngrams = old.network.ngrams; ngrams.size() > 0) {
    ngrams = ngrams.renumbered(old_ids);
    network_file = write_directory_network(to, old.network);
  } else {
    copy_files(from, to, {network_file});
  }
  if (fs::exists(from / kDescription)) {
    const ModelDescription before = ModelDescription::read(from / kDescription);
    ModelDescription after = ModelDescription::of(vocabulary, old.network, embedding);
    after.reversed = before.reversed;
    after.file_checksums = before.file_checksums;
    after.file_checksums[kUnigram] = checksum_of(probs);
    after.file_checksums[network_file] = file_checksum(to / network_file);
    after.step = before.step;
    after.epochs = before.epochs;
    after.dev_perplexity = before.dev_perplexity;
    after.write(to / kDescription);
  }
  staged.commit();
}

void average_models(const Experiment& experiment, int64_t first, int64_t last,
                    const std::string& out) {
  first = std::max<int64_t>(first, 1);
  last = std::min<int64_t>(last, experiment.iteration_count());
  std::vector<FileName> networks, embeddings;
  for (int64_t x = first; x <= last; ++x) {
    if (!experiment.has_model(static_cast<int32_t>(x))) continue;
    networks.push_back(plain_path(experiment.network(std::to_string(x))));
    embeddings.push_back(plain_path(experiment.embedding(std::to_string(x))));
  }
  const fs::path& from = experiment.root();
  if (networks.empty()) fail("{} has none of the models {} to {}", from.string(), first, last);

  const StagedFiles staged = stage_model(out, from);
  const fs::path& to = staged.folder();
  copy_files(
      from, to,
      {kWords, kUnknownWord, kFeatures, kDataWeights, kXconfig, kSymbols, kUnigram, kWordFeatures});
  const std::vector<double> equal(networks.size(), 1);
  average_files(embeddings, equal, plain_path(to / experiment.embedding("final").filename()), true);
  average_files(networks, equal, plain_path(to / kNetwork), true);
  staged.commit();
  BUNA_LOG("Wrote the average of {} models to {}", networks.size(), out);
}

void check_lattice_model(const std::string& words_path, const std::string& model,
                         bool reversed_lattices) {
  if (fs::exists(fs::path(model) / kSubwords)) {
    fail("{} has subwords; rescore with lmrescore_nbest.sh or rnnlm-rescore", model);
  }
  const fs::path description = fs::path(model) / kDescription;
  if (!reversed_lattices && fs::exists(description) &&
      ModelDescription::read(description).reversed) {
    fail("{} reads sentences backwards; rescore with lmrescore_back.sh", model);
  }
  const std::string model_path = fs::path(model) / kWords;
  const WordTable words = read_word_ids(words_path);
  const Vocabulary known = Vocabulary::read(plain_path(model_path));
  for (int32_t id = 0; id < std::max(words.size(), known.size()); ++id) {
    // Symbols may have been appended to the recogniser's list.
    const bool agree = id >= words.size() ? symbol_of(known.word(id)) != Symbol::kNone
                                          : known.find(words[id]) == id;
    if (agree) continue;
    fail("{} and {} differ from id {} on; change_vocab.sh gives a model a recogniser's words",
         words_path, model_path, id);
  }
}

}  // namespace buna
