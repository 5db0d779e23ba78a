// The rules that turn a gradient into a change of the parameters.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "learn/orthogonalizer.h"
#include "matrix/learner_operations.h"

namespace buna {

// kAdam differs from kAdamW in having no weight decay. kMuon takes weight matrices by Muon, at a
// step size matched to Adam's, and all else by AdamW.
enum class LearnerKind { kSgd, kAdam, kAdamW, kMuon };

// Throws Error for a name that is not one of learner_names().
LearnerKind parse_learner(std::string_view name);
std::string learner_names();

struct LearnerOptions {
  LearnerKind kind = LearnerKind::kSgd;
  float rate = 0;
  float momentum = 0;  // SGD's, and Adam's first beta
  float variance_momentum = 0.99F;
  float muon_momentum = 0.95F;
};

// What one update is given.
struct LearnerInput {
  View gradient;  // used up
  ConstView values;
  const StepState* step = nullptr;
  float decay = 0;                        // the change includes -rate * decay * values
  const float* gradient_scale = nullptr;  // device memory; null means 1
  // For a gradient of some rows only; the other rows' moments do not decay. Not for Muon, nor for
  // SGD with momentum.
  const int32_t* rows = nullptr;
};

// The learner of one matrix, with its moments.
class Learner {
 public:
  // `blocks` are the widths of the leading column ranges that are weight matrices, for Muon.
  Learner(Device& device, const LearnerOptions& options, int rows, int cols,
          std::vector<int> blocks = {}, Orthogonalizer* orthogonalizer = nullptr);

  // With Muon, this and then Orthogonalizer::finish() must come before propose().
  void find_directions(const LearnerInput& input);
  // The change, for the gradient's rows.
  View propose(const LearnerInput& input);

  // All that must be saved for training to go on. Some may be empty.
  std::vector<View> state() const { return {first_.view(), second_.view()}; }

 private:
  LearnerStep step_for(LearnerRule rule, const LearnerInput& input, int col, int cols) const;

  Device& device_;
  LearnerOptions options_;
  std::vector<int> blocks_;
  int muon_cols_ = 0;
  Orthogonalizer* orthogonalizer_;
  DeviceMatrix first_, second_;  // the second has only the columns that Adam takes
};

}  // namespace buna
