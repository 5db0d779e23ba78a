#pragma once

#include <optional>
#include <vector>

#include "fit/fit_data.h"
#include "fit/records/run_directory.h"
#include "learn/weight_average.h"
#include "rnnlm/training/sequence_scorer.h"
#include "rnnlm/training/trainer.h"
#include "score/text/score_summary.h"

namespace buna {

// The model that rnnlm-fit is training, on its device.
class FitModel {
 public:
  FitModel(Device& device, const FitOptions& options, FitData& data, int minibatch_size);

  // Without the embedding's table or the n-grams' vectors.
  const InitialModel& parts() const { return parts_; }
  // Of the words and the n-grams.
  const SparseMatrix& input_features() const { return *inputs_.features_or_null(); }
  Trainer& trainer() { return trainer_; }
  // What a checkpoint holds.
  TrainingState state() const;

  // Only with a recipe that averages. See WeightAverage.
  void add_to_average(int64_t count);
  void exchange_with_average();

  ScoreSummary score(const Sentences& text);
  // Every `parts`-th sentence, from number `part`.
  ScoreSummary score_dev(int part = 0, int parts = 1);
  // Its scores are shifted, where they can be, so that log Z has a mean of zero on `dev`.
  void save_as_best(const RunDirectory& directory, const ScoreSummary& dev, int64_t step,
                    double epochs);

 private:
  Device& device_;
  const FitData& data_;
  InitialModel parts_;
  EmbeddingSpec inputs_;  // without its table
  Trainer trainer_;
  SequenceScorer scorer_;
  std::optional<WeightAverage> average_;
};

}  // namespace buna
