#include "formats/vosk/vosk_export.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "formats/directory/model_directory.h"
#include "formats/kaldi/graph.h"
#include "formats/kaldi/nnet3_file.h"
#include "io/fields.h"
#include "io/files/staged_files.h"
#include "io/output.h"
#include "matrix/matrix_io.h"
#include "nnet/layers/feed_forward.h"
#include "text/features/feature_matrix.h"
#include "text/respeller.h"
#include "text/words/symbols.h"
#include "text/words/word_mapping.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSymbolOptions = "special_symbol_opts.conf";
// What Vosk's own recipe gives to the words that it adds.
constexpr double kNewWordProbability = 1e-7;

// #0, #1, ..., which no lattice holds.
bool is_disambiguation_symbol(std::string_view word) {
  return word.size() > 1 && word[0] == '#' && word.find_first_not_of("0123456789", 1) == word.npos;
}

// As match_words(), but in the model's own case and accents, and with the words that stand for no
// text matched to a symbol.
std::vector<int32_t> match_graph_words(const Vocabulary& graph, const Vocabulary& model) {
  std::vector<int32_t> ids = match_words(graph, model);
  const Spelling spelling(model);
  std::vector<std::string> respelt;
  for (int32_t id = 1; id < graph.size(); ++id) {
    const std::string_view word = graph.word(id);
    // Even if the model has such a word: it came from a list, and was never trained.
    if (is_other_unknown(word) && model.unk() != kNoWord) ids[id] = model.unk();
    if (ids[id] != kNoWord) continue;
    if (symbol_of(word) == Symbol::kUnknown || is_disambiguation_symbol(word)) {
      ids[id] = model.brk();
    } else if (spelling.read(word, false, &respelt); respelt.size() == 1) {
      ids[id] = model.find(respelt[0]);
    }
  }
  return ids;
}

// A feature for each word, if the model has no others.
SparseMatrix features_of(const EmbeddingSpec& embedding) {
  if (embedding.word_features) return *embedding.word_features;
  SparseMatrix identity;
  identity.cols = embedding.table.rows();
  for (int word = 0; word < identity.cols; ++word) {
    identity.add(word, 1);
    identity.end_row();
  }
  return identity;
}

// The model's features if they can describe a new word and say that it is rare; otherwise none.
std::vector<Feature> spelling_features(const fs::path& directory, const EmbeddingSpec& embedding) {
  if (!embedding.word_features || !fs::exists(directory / model_file::kFeatures)) return {};
  std::vector<Feature> features = read_feature_list(directory, embedding.table.rows());
  const auto is_unigram = [](const Feature& f) { return f.kind == FeatureKind::kUnigram; };
  if (std::none_of(features.begin(), features.end(), is_unigram)) features.clear();
  return features;
}

Layer linear_layer(const std::string& name, InputSpec input, Matrix values, bool has_bias) {
  FeedForwardKind kind;
  kind.outputs = values.rows();
  kind.has_bias = has_bias;
  return {
      name, std::move(input), std::make_shared<FeedForwardKind>(kind), {{name, std::move(values)}}};
}

// Adds a last feature whose value is added to a word's score and changes nothing else. It fills a
// new dimension of the embedding, which the network does not read and where it puts out 1.
void add_score_feature(Network& network, Matrix& table) {
  const int dim = table.cols();
  Matrix wider(table.rows() + 1, dim + 1), narrowing(dim, dim + 1), widening(dim + 1, dim + 1);
  for (int r = 0; r < table.rows(); ++r) std::copy_n(table.row(r), dim, wider.row(r));
  wider(table.rows(), dim) = 1;
  table = std::move(wider);

  for (int d = 0; d < dim; ++d) narrowing(d, d) = widening(d, d) = 1;
  widening(dim, dim) = 1;  // the bias
  network.output = {{Term{
      network.add(linear_layer("score-feature.out", network.output, std::move(widening), true))}}};
  network.input_dim = dim + 1;
  network.insert(0, linear_layer("score-feature.in", {{Term{}}}, std::move(narrowing), false),
                 true);
}

// For each word that `ids` lack, the features of `unknown` and an equal share of its probability.
SparseMatrix shares_of_unknown(const std::vector<int32_t>& ids, const SparseMatrix& known,
                               int32_t unknown) {
  const auto lacking = static_cast<float>(std::count(ids.begin(), ids.end(), kNoWord));
  SparseMatrix shares;
  shares.cols = known.cols + 1;
  for (const int32_t id : ids) {
    if (id == kNoWord) {
      copy_entries(known, unknown, &shares);
      shares.add(known.cols, -std::log(lacking));  // the score feature
    }
    shares.end_row();
  }
  return shares;
}

// Gives the model a row of features for each of the graph's words.
SparseMatrix map_words(Model& model, EmbeddingSpec& embedding, const fs::path& directory,
                       const Vocabulary& graph, const std::string& graph_name) {
  const std::vector<int32_t> ids = match_graph_words(graph, model.words());
  const SparseMatrix known = features_of(embedding);
  const int64_t lacking = std::count(ids.begin(), ids.end(), kNoWord);
  if (lacking == 0) return merge_word_features(ids, known, {});

  const auto first = static_cast<int32_t>(std::find(ids.begin(), ids.end(), kNoWord) - ids.begin());
  const std::string finding = fmt::format("The model lacks {} of the words of {}, such as {}",
                                          lacking, graph_name, in_quotes(graph.word(first)));
  const std::vector<Feature> spelling = spelling_features(directory, embedding);
  const int32_t unknown = model.words().unk();
  SparseMatrix fresh;
  if (!spelling.empty()) {
    fresh =
        make_word_features(graph, spelling, std::vector<double>(graph.size(), kNewWordProbability));
    BUNA_LOG("{}. They are scored as rare words, by their spelling", finding);
  } else if (unknown != kNoWord) {
    add_score_feature(model.network, embedding.table);
    fresh = shares_of_unknown(ids, known, unknown);
    BUNA_LOG("{}. They share the probability of {}", finding, model.words().word(unknown));
  } else {
    fail("{}, and has neither word features nor an unknown word to score them by", finding);
  }
  return merge_word_features(ids, known, fresh);
}

// The word list of the Vosk model that `folder` is a part of, or "".
std::string graph_words_beside(const fs::path& folder) {
  const fs::path words = fs::weakly_canonical(folder / "..") / "graph" / "words.txt";
  return fs::exists(words) ? words.string() : "";
}

}  // namespace

void export_vosk(const std::string& model_path, const std::string& given_words,
                 const std::string& folder) {
  const fs::path out = folder;
  if (fs::is_regular_file(model_path)) {
    fail(
        "a packed file has lost the form of network that Vosk runs; give the directory that {} was "
        "made from",
        model_path);
  }
  if (fs::exists(out / model_file::kWords)) {
    fail("{} holds a model, which the export would overwrite; name another folder", folder);
  }
  Model model = read_model_directory(model_path);
  if (model.words().subwords()) {
    fail("{} is a model of subwords, but Vosk asks for the scores of words", model_path);
  }
  with_context("Vosk cannot run " + model_path, [&] { nnet3::expand_layers(model.network); });
  EmbeddingSpec embedding = std::exchange(model.embedding, {}).editable();
  if (model.reversed) fail("{} reads sentences backwards, which Vosk does not", model_path);
  const std::string words = given_words.empty() ? graph_words_beside(out) : given_words;
  BUNA_LOG("The export takes the word ids of {}", words.empty() ? model_path : words);
  const Vocabulary graph =
      words.empty() ? model.words() : Vocabulary::from_word_list(plain_path(words));
  const SparseMatrix features = map_words(model, embedding, model_path, graph, words);
  set_test_mode(model.network);

  // Vosk loads the folder if the network is there.
  const StagedFiles staged(out, {model_file::kFeatureEmbedding, model_file::kWordFeatures,
                                 kSymbolOptions, model_file::kNetwork});
  const auto file = [&](const char* name) { return plain_path(staged.folder() / name); };
  write_matrix(file(model_file::kFeatureEmbedding), embedding.table.view());
  write_word_features(file(model_file::kWordFeatures), features);
  write_file(file(kSymbolOptions),
             fmt::format("--bos-symbol={}\n--eos-symbol={}\n--brk-symbol={}\n", graph.bos(),
                         graph.eos(), graph.brk()));
  write_nnet3(model.network, file(model_file::kNetwork), true);
  staged.commit();
  BUNA_LOG("Wrote a model of {} word ids to {}", graph.size(), folder);
}

}  // namespace buna
