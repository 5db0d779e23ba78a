#pragma once

#include <string>

#include "io/file_name.h"
#include "nnet/network.h"
#include "rnnlm/embedding.h"

namespace buna {

// Reads a table and, unless that name is empty, word features. Refuses them, naming both parts, if
// they do not fit each other or the network.
EmbeddingSpec read_embedding(const FileName& table, const FileName& word_features,
                             const Network& network, const std::string& network_name);

}  // namespace buna
