// Kaldi's xconfig language: a network, one layer a line. docs/networks.md lists the layers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "nnet/config/config_line.h"
#include "nnet/network.h"

namespace buna {

// Whether a line of this type makes layers.
bool is_xconfig_layer(std::string_view type);

// A valid network with parameters drawn as Kaldi draws them. Errors begin with `file_name:line`.
Network parse_xconfig(std::string_view text, const std::string& file_name, uint64_t seed);

// The network of a single line, whose name= and input= have been taken. A matrix of more than
// `most_parameters` is refused before it is made.
Network parse_xconfig_layer(std::string_view kind, Settings& settings, const std::string& name,
                            int input_dim, uint64_t seed, int64_t most_parameters);

}  // namespace buna
