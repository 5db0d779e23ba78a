// Any network as safetensors: within a packed file, or by itself. packed_file.h describes it.
#pragma once

#include <string>

#include "nnet/network.h"

namespace buna {

class Transfer;

// Writing leaves `network` as it is. Reading checks each layer, but not the whole.
void transfer_network(Transfer& file, Network& network);

// That of a packed file before version 4, which has no names and no settings for training.
Network read_early_network(Transfer& file);

// For a model directory whose network has no form in Kaldi. The network is not packed.
void write_network_file(Network network, const std::string& path);
Network read_network_file(const std::string& path);

}  // namespace buna
