#pragma once

#include <optional>
#include <vector>

#include "learn/preconditioner.h"
#include "nnet/parameters.h"

namespace buna {

// Preconditions each gradient of a network, for the components that ask for it.
class NaturalGradient final : public GradientObserver {
 public:
  NaturalGradient(Device& device, const std::vector<ParameterGroup>& groups);

  void set_frozen(bool frozen) { frozen_ = frozen; }
  // Holds until the next call. A gradient without factors is its own X, and so must come whole.
  void share_rows(const SharedRows& shared) { work_.shared = shared; }
  void start_updates();
  void gradient_ready(int group, const Spliced& input, ConstView output_gradient) override;
  TrainingState state();  // as Preconditioner's

 private:
  struct Sides {
    std::optional<Preconditioner> columns, rows;
  };

  Device& device_;
  const std::vector<ParameterGroup>& groups_;
  std::vector<Sides> sides_;
  Preconditioner::Workspace work_;
  DeviceMatrix products_;
  Spliced single_;
  bool frozen_ = false;
};

}  // namespace buna
