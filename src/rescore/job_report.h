#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/output.h"
#include "lat/errors/alignment.h"
#include "rescore/changes_page.h"
#include "rescore/confidence.h"
#include "rescore/job.h"

namespace buna {

struct ErrorTally {
  int64_t utterances = 0, with_reference = 0;
  ErrorCounts before{}, after{}, oracle{};
  ConfidenceTally confidences{};  // of those that were written

  ErrorTally& operator+=(const ErrorTally& other);
};

// A job's references, and what it says of them and of its tuning.
class JobReport {
 public:
  // Opens the files at once, so that a wrong name costs no work.
  explicit JobReport(const RescoringJob& job);

  // Null without --reference.
  const Transcripts* references() const { return references_ ? &*references_ : nullptr; }
  void add(const ErrorTally& tally) { total_ += tally; }
  void add_change(const Change& change);
  void note_weights(const Weights& weights) { weights_ = weights; }
  void note_tuning(std::vector<std::string> flags, std::optional<ErrorCounts> cross_validated);

  // The lines to print. It is an Error if the references are not those of the input.
  std::string text() const;
  // Saves the files of --write-config and --report.
  void close();

 private:
  std::string page() const;

  const RescoringJob& job_;
  std::optional<Transcripts> references_;
  std::optional<Output> config_, page_;
  ChangesPage changes_;
  Weights weights_;
  ErrorTally total_;
  std::vector<std::string> flags_;
  std::optional<ErrorCounts> cross_validated_;
};

}  // namespace buna
