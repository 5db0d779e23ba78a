#pragma once

#include <deque>
#include <optional>

#include "lat/in_order.h"
#include "lat/recordings.h"
#include "rescore/job.h"
#include "rescore/lattices/lattice_models.h"
#include "rescore/lists/list_chooser.h"
#include "rescore/lists/list_scorer.h"

namespace buna {

struct WeightedRecording {
  Recording utterances;
  Weights weights;
  bool stand_alone = false;  // then they are no recording, but only to be searched together
};

// Reads a job's recordings, each with the weights to rescore it by. Those are the given ones over
// the defaults for lattices. But an n-best list with no graph costs, no old LM and no given weight
// is an end-to-end recogniser's, and gets the defaults for lists.
class WeightedRecordings {
 public:
  // Both must outlive this.
  WeightedRecordings(const RescoringJob& job, const LatticeModels& models);

  std::optional<WeightedRecording> next();

 private:
  bool read_ahead();
  void calibrate_on(const Recording& recording);
  void settle();

  const LatticeModels& models_;
  const GivenWeights& given_;
  RecordingReader reader_;
  const bool live_, groups_;
  bool undecided_, calibrated_ = false, ended_ = false;
  LateFailure failure_;
  Weights weights_;
  std::deque<Recording> ahead_;
  size_t utterances_ = 0;
  std::optional<ListScorer> scorer_;
  ListChooser chooser_;
};

}  // namespace buna
