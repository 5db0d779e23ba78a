#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lat/utterance.h"

namespace buna {

// Returns the next utterance, or nothing at the end.
using UtteranceReader = std::function<std::optional<Utterance>()>;

// `format` and `name` are one of:
//   lattice  an rspecifier
//   slf      a file, a directory of them, or `scp:FILE` with lines `key path`
//   nbest    an rspecifier of linear lattices, or a file of lines `key graph acoustic words...`.
//            Keys end in `-rank`, and an utterance's entries follow each other.
// Words that are spelt out get their labels from `labels`, which must outlive the reader. Tables
// hold labels already, and those must be below `num_listed`.
UtteranceReader open_utterances(const std::string& format, const std::string& name,
                                const WordTable& labels, int32_t num_listed);

}  // namespace buna
