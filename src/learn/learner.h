// The rules that turn a gradient into a change of the parameters.
#pragma once

#include <string>
#include <vector>

#include "learn/options/learner_options.h"
#include "learn/orthogonalizer.h"
#include "learn/training_state.h"

namespace buna {

// A matrix on a device, to be trained.
struct TrainedParameter {
  std::string name;
  View values;
  // It points uphill, is a sum over the minibatch, and is used up by an update. A row-sparse one is
  // given anew for each update, with Optimizer::set_gradient().
  View gradient = {};
  bool row_sparse = false;
  // The widths of the leading column ranges that are weight matrices, for Muon.
  std::vector<int> blocks = {};
  int fixed_columns = 0;  // this many leading columns are not trained

  // What the model asks for, beside the options.
  float rate_factor = 1;  // 0 makes it static: it needs no gradient, and has no moments or decay
  float max_change = 0;
  float l2 = 0;  // for the minibatch, times Optimizer::update()'s l2_scale
};

// The learner of one matrix, with its moments. Each function takes a LearnerStep in which the
// caller has set what is not the learner's own: the gradient, rows, scalars and so on.
class Learner {
 public:
  Learner(Device& device, const LearnerOptions& options, const TrainedParameter& parameter);

  // For Muon, this and then Orthogonalizer::finish() must come before step().
  void find_directions(const LearnerStep& shared, Orthogonalizer& orthogonalizer);
  // Returns the change for the gradient's rows; or, if `shared` has no room for it, applies it.
  View step(const LearnerStep& shared);

  // Empty unless the options need them.
  View multipliers() const { return multipliers_.view(); }
  // All that must be saved for training to go on. The first two may be empty.
  TrainingState state() const;

 private:
  LearnerStep on_columns(const LearnerStep& shared, LearnerRule rule, int col, int cols) const;
  void descend(LearnerStep op);
  void step_by_mean_multiplier(LearnerStep op);

  Device& device_;
  LearnerRule rule_;
  bool averaged_;
  std::vector<int> blocks_;
  int muon_cols_;
  DeviceMatrix first_, second_, third_;  // with Muon, the second has only Adam's columns
  DeviceMatrix multipliers_, column_means_, mean_, times_, count_;
};

}  // namespace buna
