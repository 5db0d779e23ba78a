// model.json, by which a model says what it is and which parts belong to it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "nnet/network.h"
#include "rnnlm/embedding.h"
#include "text/features/feature_list.h"
#include "text/words/vocabulary.h"

namespace buna {

struct ModelDescription {
  // A model is written in the lowest version that can hold it, so that older releases read the
  // most.
  static constexpr int kVersion = 4;

  int32_t vocab_size = 0, bos = 0, eos = 0, brk = 0, unk = 0;
  int32_t embedding_dim = 0;
  int64_t network_parameters = 0, embedding_parameters = 0;
  // Of the values, and not of the files' bytes.
  std::string vocabulary_checksum, network_checksum, embedding_checksum, word_features_checksum;
  bool reversed = false;  // whether it reads sentences from their last word
  // Where training stood.
  int64_t step = 0;
  double epochs = 0, dev_perplexity = 0;
  bool subwords = false;      // whether the words are pieces; from version 2
  bool kaldi_network = true;  // or else the network has a file of our own; from version 3
  // From version 4: whether it reads prose, and whether the pieces are a tokenizer.json's.
  bool prose = false, tokenizer = false;
  // By file name: what checksum_of() gives for a list, and file_checksum() for a binary file. A
  // model may have been stored without them.
  std::map<std::string, std::string> file_checksums = {};

  // Fills what follows from the parts.
  static ModelDescription of(const Vocabulary& vocabulary, const Network& network,
                             const EmbeddingSpec& embedding);
  // A newer version is an Error.
  static ModelDescription read(const std::string& path);
  void write(const std::string& path) const;
};

// Of the values, which stay the same however the text file that lists them is saved.
std::string checksum_of(const std::vector<double>& unigram);
std::string checksum_of(const std::vector<Feature>& features);
// Of the bytes.
std::string file_checksum(const std::string& path);

}  // namespace buna
