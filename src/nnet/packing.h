// A network's weights in the form that scoring multiplies by. Each tensor's columns are dealt into
// pieces, in this order:
//
// - the bias, and the columns that meet other layers' values. For weights that do not meet the
//   layer's input, that is all of them;
// - those of each part of the input that reads only words, whose product is kept for each word;
// - any that follow the input's.
#pragma once

#include <vector>

#include "nnet/network.h"

namespace buna {

bool reads_only_words(const InputPart& part);

// Each leaves alone the tensors that have the form already.
void pack(Network& network);
void unpack(Network& network);

// Throws Error unless they have the shapes that pack() gives a tensor of that form.
void check_pieces(const Network& network, const Layer& layer, const TensorForm& form,
                  const std::vector<PackedWeights>& pieces);

}  // namespace buna
