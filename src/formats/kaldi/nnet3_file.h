// Kaldi's raw nnet3 models and the config files that they are made from. Whatever is read or
// written is valid, with finite parameters.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/kaldi/kaldi_reader.h"
#include "io/kaldi/kaldi_writer.h"
#include "nnet/network_spec.h"

namespace buna {

NetworkSpec read_nnet3(KaldiReader& reader);
NetworkSpec read_nnet3(const FileName& name);
inline NetworkSpec read_nnet3(const std::string& rxfilename) {
  return read_nnet3(extended_name(rxfilename));
}

void write_nnet3(const NetworkSpec& network, KaldiWriter& writer);
void write_nnet3(const NetworkSpec& network, const FileName& name, bool binary);
inline void write_nnet3(const NetworkSpec& network, const std::string& wxfilename, bool binary) {
  write_nnet3(network, extended_name(wxfilename), binary);
}

// A new network from an xconfig or from Kaldi's node and component lines, whichever `text` holds.
NetworkSpec parse_network_config(std::string_view text, const std::string& file_name,
                                 uint64_t seed);

// The sizes and nodes as nnet3-info prints them, then a line on each component.
std::string describe_nnet3(KaldiReader& reader);

}  // namespace buna
