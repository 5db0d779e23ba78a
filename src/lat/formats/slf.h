// HTK's Standard Lattice Format.
#pragma once

#include "io/file_name.h"
#include "lat/utterance.h"

namespace buna {

// Reads one lattice, plain or compressed. Words may be on links or on nodes: a link scores the
// word of its end node or, in a file that says PocketSphinx made it, of its start node. `a=` gives
// the acoustic cost, `l=` and `r=` the graph cost, and times give frames of 10 ms, all with id 1.
// The key is the header's `UTTERANCE=`, if any.
Utterance read_slf(const FileName& name, const WordTable& labels);

}  // namespace buna
