// Kaldi's n-best lists: entries `utterance-rank`, of which an utterance's follow each other.
#pragma once

#include <string>

#include "lat/formats/utterance_reader.h"

namespace buna {

// These join each utterance's entries into one lattice. `labels` must outlive the reader.

// From lines `key-rank graph-cost acoustic-cost words...`.
UtteranceReader open_nbest_lines(const std::string& path, const WordTable& labels);

// From lattices of one path each, which come from `name`.
UtteranceReader unite_nbest_entries(UtteranceReader entries, const std::string& name,
                                    const WordTable& labels);

}  // namespace buna
