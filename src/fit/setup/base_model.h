#pragma once

#include <string>
#include <vector>

#include "rnnlm/model.h"
#include "text/features/feature_list.h"

namespace buna {

// The model that --init names, with what its directory tells of how it was made.
struct BaseModel {
  // `path` is a directory from rnnlm-fit, a finished Kaldi directory or a packed file.
  static BaseModel read(const std::string& path);

  Vocabulary vocabulary;
  Network network;
  EmbeddingSpec embedding;
  bool reversed = false;
  std::string checksum = {};  // of those three
  bool from_fit = false;      // whether it has the constant column of an InitialModel
  // Each is empty if unknown.
  std::vector<double> unigram = {};
  std::vector<Feature> features = {};
  std::string xconfig = {};
};

}  // namespace buna
