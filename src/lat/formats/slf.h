// HTK's Standard Lattice Format.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "io/file_name.h"
#include "lat/utterance.h"

namespace buna {

// Reads one lattice. Words and scores may be on links or on nodes: a link has those of its end node
// or, in a file that says PocketSphinx made it, of its start node. `a=` gives the acoustic cost,
// `l=` and `r=` the graph cost, and times give frames of 10 ms, all with id 1. A link that has no
// probability is left out. The key is the header's `UTTERANCE=`, if any.
Utterance read_slf(const FileName& name, const WordTable& labels);

// The lattices of a file, of all the files under a folder, or of `scp:LIST` with lines `key path`,
// one a call. A file's name stands in for a missing key. `labels` must outlive the result.
std::function<std::optional<Utterance>()> open_slf(const std::string& name,
                                                   const WordTable& labels);

}  // namespace buna
