// Kaldi's raw nnet3 models, the config files that they are made from, and their embeddings.
// Whatever is read or written is valid, with finite parameters.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/file_name.h"
#include "io/kaldi/kaldi_reader.h"
#include "io/kaldi/kaldi_writer.h"
#include "nnet/network.h"
#include "rnnlm/embedding.h"

namespace buna {

Network read_nnet3(KaldiReader& reader);
Network read_nnet3(const FileName& name);
inline Network read_nnet3(const std::string& rxfilename) {
  return read_nnet3(extended_name(rxfilename));
}

// Whether Kaldi has all its kinds of layer. If not, writing it throws Error, naming the layer.
bool has_nnet3_form(const Network& network);
// Makes Kaldi and Vosk score with it as Buna does, and not as in training.
inline void set_test_mode(Network& network) {
  for (Layer& layer : network.layers) layer.kaldi_test_mode = true;
}

void write_nnet3(const Network& network, KaldiWriter& writer);
void write_nnet3(const Network& network, const FileName& name, bool binary);
inline void write_nnet3(const Network& network, const std::string& wxfilename, bool binary) {
  write_nnet3(network, extended_name(wxfilename), binary);
}

// A new network from an xconfig or from Kaldi's node and component lines, whichever `text` holds.
Network parse_network_config(std::string_view text, const std::string& file_name, uint64_t seed);

// The sizes and nodes as nnet3-info prints them, then a line on each component.
std::string describe_nnet3(KaldiReader& reader);

// Reads a table and, unless that name is empty, word features. Refuses them, naming both parts, if
// they do not fit each other or the network.
EmbeddingSpec read_embedding(const FileName& table, const FileName& word_features,
                             const Network& network, const std::string& network_name);

}  // namespace buna
