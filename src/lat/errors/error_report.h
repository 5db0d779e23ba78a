// The work of rnnlm-wer.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/output.h"
#include "lat/errors/transcripts.h"

namespace buna {

struct ErrorReport {
  Comparison comparison;
  bool alignments = false;
  int32_t confusions = 10;

  void add_to(Options& options);
  // `systems` are one or two files with the keys of `reference`.
  void write(const Transcripts& reference, const std::vector<Transcripts>& systems,
             Output& out) const;
};

}  // namespace buna
