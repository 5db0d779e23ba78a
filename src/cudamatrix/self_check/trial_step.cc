#include "cudamatrix/self_check/trial_step.h"

#include <algorithm>
#include <limits>

#include "base/stopwatch.h"
#include "cudamatrix/self_check/samples.h"

namespace buna {
namespace {

// A step is captured the second time, and replayed from the third.
constexpr int kStepsToReplay = 3;

struct TrialSize {
  int steps, sequences, cells;
  int updates, rank;
};

class TrialStep {
 public:
  TrialStep(Operands& in, TrialSize size)
      : device_(in.device),
        lstms_{sample_lstm(in, size.steps, size.sequences, size.cells, 0),
               sample_lstm(in, size.steps, size.sequences, size.cells, size.cells / 2)},
        input_(in.matrix(4 * size.cells, 1)),
        products_(in.matrix(size.rank, size.cells, -8, 8)),
        of_gates_(in.array<double>({0})),
        of_basis_(in.array<double>({0})) {
    for (int i = 0; i < size.updates; ++i) {
      updates_.emplace_back(sample_update(in, size.rank, size.cells)).background = true;
    }
  }

  void run() {
    Matrix input(input_.rows, 1);
    for (float& value : input.values()) value = static_cast<float>(random_.uniform() - 0.5);
    device_.upload(input_, input.view());
    device_.begin_step();
    // An update's signs are arbitrary, and must not bear on the next.
    for (const NaturalGradientUpdate& update : updates_) {
      device_.copy(products_, update.product);
      device_.combine(products_, nullptr, 0.01F, 0, update.estimate.basis);
    }
    for (const NaturalGradientUpdate& update : updates_) device_.run(update);
    for (const Lstm& op : lstms_) {
      device_.run(Broadcast{input_, op.gates});
      device_.run(op);
      device_.run(Broadcast{input_.row_range(0, op.outputs.cols), op.output_gradient});
      device_.run(Backward{op});
      device_.run(SumSquares{op.gates, 1, 1, of_gates_});
    }
    device_.run(FinishBackground{});
    device_.run(SumSquares{updates_.back().estimate.shrunk_basis, 1, 1, of_basis_});
    device_.end_step();
  }

 private:
  Device& device_;
  Lstm lstms_[2];
  View input_, products_;
  double *of_gates_, *of_basis_;  // sums over the steps
  std::vector<NaturalGradientUpdate> updates_;
  Random random_{2};
};

}  // namespace

void run_small_steps(Operands& in) {
  TrialStep step(in, {4, 2, 10, 2, 3});
  for (int i = 0; i <= kStepsToReplay; ++i) step.run();
}

// The best of several rounds, as another process may be using the card.
double time_trial_step(Device& device) {
  constexpr int kRounds = 3, kSteps = 2;
  double total = 0;
  for (const int cells : {256, 768}) {
    Operands in(device);
    TrialStep step(in, {32, 64, cells, 4, 80});
    for (int i = 0; i < kStepsToReplay; ++i) step.run();
    double best = std::numeric_limits<double>::infinity();
    for (int round = 0; round < kRounds; ++round) {
      device.synchronize();
      const Stopwatch clock;
      for (int i = 0; i < kSteps; ++i) step.run();
      device.synchronize();
      best = std::min(best, clock.seconds() / kSteps);
    }
    total += best;
  }
  return total;
}

}  // namespace buna
