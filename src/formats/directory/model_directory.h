// A finished model as a directory: Kaldi's files and, from rnnlm-fit, model.json.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "rnnlm/embedding.h"
#include "text/features/feature_list.h"
#include "text/words/vocabulary.h"

namespace buna {

// File names within the directory.
namespace model_file {
constexpr const char* kNetwork = "final.raw";
constexpr const char* kWordEmbedding = "word_embedding.final.mat";
constexpr const char* kFeatureEmbedding = "feat_embedding.final.mat";
constexpr const char* kWordFeatures = "word_feats.txt";
constexpr const char* kSymbols = "special_symbol_opts.txt";
constexpr const char* kWords = "config/words.txt";
constexpr const char* kUnknownWord = "config/oov.txt";
constexpr const char* kSubwords = "config/subwords.model";
constexpr const char* kFeatures = "config/features.txt";
constexpr const char* kDataWeights = "config/data_weights.txt";
constexpr const char* kXconfig = "config/xconfig";
constexpr const char* kUnigram = "unigram_probs.txt";
constexpr const char* kDescription = "model.json";
}  // namespace model_file

struct LanguageModel {
  Vocabulary vocabulary;
  NetworkSpec network;
  EmbeddingSpec embedding;
  bool reversed = false;             // as in ModelDescription
  std::vector<double> unigram = {};  // by word id; empty if the directory has none
};

// Refuses parts that do not belong together, naming both.
LanguageModel read_model_directory(const std::string& directory);

// Its config/features.txt. Refuses a list that has not a line for each row of the embedding.
std::vector<Feature> read_feature_list(const std::string& directory, int embedding_rows);

// Writes the word list, the unknown word, the special symbols and any subword model. These, like
// the features and the unigram, are on the disk before they take their names.
void write_vocabulary_files(const std::string& directory, const Vocabulary& vocabulary);

// If `path` is the network or the feature embedding of a directory with model.json, refuses bytes
// other than those that were written there.
void check_model_file(const std::string& path);

// If `network_path` is the network of a directory with model.json, refuses ids that contradict it.
void check_symbols(const std::string& network_path, int32_t bos, int32_t eos);

}  // namespace buna
