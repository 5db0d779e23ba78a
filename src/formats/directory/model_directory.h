// A finished model as a directory: Kaldi's files and, from rnnlm-fit, model.json.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "rnnlm/model.h"
#include "text/features/feature_list.h"

namespace buna {

// File names within the directory.
namespace model_file {
constexpr const char* kNetwork = "final.raw";
constexpr const char* kOwnNetwork =
    "network.safetensors";  // in its place, if Kaldi has no such one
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
constexpr const char* kTraining = "training.json";
}  // namespace model_file

// Refuses parts that do not belong together, naming both.
Model read_model_directory(const std::string& directory);

// Which of the two files holds its network: the one that model.json names, or else the one that is
// there.
const char* network_file_in(const std::string& directory);
// That network alone, and unchecked.
Network read_directory_network(const std::string& directory);
// Writes kNetwork or kOwnNetwork, and returns which. It is on the disk before it takes its name.
const char* write_directory_network(const std::string& directory, const Network& network);

// Its unigram probabilities by word id, or none.
std::vector<double> read_directory_unigram(const std::string& directory, int32_t vocab_size);

// Its config/features.txt. Refuses a list that has not a line for each row of the embedding.
std::vector<Feature> read_feature_list(const std::string& directory, int embedding_rows);

// Writes the word list, the unknown word, the special symbols and any subword model. These, like
// the features and the unigram, are on the disk before they take their names.
void write_vocabulary_files(const std::string& directory, const Vocabulary& vocabulary);

// If `path` is the network of a directory with model.json, refuses bytes other than those that were
// written there, and ids that contradict it.
void check_described_network(const std::string& path, int32_t bos, int32_t eos);

}  // namespace buna
