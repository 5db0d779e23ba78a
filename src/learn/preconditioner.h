// Online natural gradient (Povey, Zhang and Khudanpur, 2015): a running low-rank estimate of the
// covariance of a layer's inputs or derivatives, whose inverse damps their strongest directions.
//
// The preconditioned X is a linear map of X, so the map is applied to the finished gradient
// instead. That matrix is the smaller one, and the layer's values stay untouched.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "learn/training_state.h"
#include "matrix/collectives.h"
#include "matrix/device_array.h"
#include "nnet/spliced.h"

namespace buna {

struct PreconditionerOptions {
  int rank = 80;  // at most one less than the dimension is used
  int update_period = 4;
  float alpha = 4;
  // How far back the estimate remembers: in rows, or in calls if that is not 0.
  float rows_history = 2000;
  float calls_history = 0;
};

// The rows of X, when several processes hold some of them each. All then keep the estimate that one
// would have with every row, and their preconditioned gradients add up to that one's.
struct SharedRows {
  Collectives* collectives = nullptr;  // null if this process has them all
  int own = 1, all = 1;                // X has `own` rows for every `all` of the whole
  bool idle = false;                   // X only stands in, for a process that has none
};

class Preconditioner {
 public:
  // Memory that any number of preconditioners can share.
  struct Workspace {
    explicit Workspace(Device& device);
    DeviceMatrix projections, squared_projections, gradient_projections;
    DeviceArray<float> factor;
    SharedRows shared;
  };
  // Which dimension of the gradient goes with the columns of X.
  enum class Side { kRows, kColumns };

  Preconditioner(Device& device, int dim, const PreconditionerOptions& options);

  // Makes `gradient`, a linear function of `x`, what it would be for the preconditioned x. Unless
  // `frozen`, it also learns from x, which may be the gradient itself.
  void apply(const Spliced& x, Side side, View gradient, bool frozen, Workspace& work);
  // What a call learns is taken in before the next one. This starts on that in the background.
  void start_update();

  // All that must be saved to go on. The views may be read or written until the next call of any
  // kind. This call and that one wait for the device.
  TrainingState state();

 private:
  void finish_update();
  void unpack();
  FisherEstimate estimate() const;
  void project(const Spliced& x, Workspace& work);
  NaturalGradientUpdate prepare_update(const Spliced& x, Workspace& work);

  Device& device_;
  PreconditionerOptions options_;
  DeviceMatrix basis_, shrunk_basis_;
  DeviceArray<double> spectrum_;
  DeviceMatrix product_;
  DeviceArray<double> squared_norm_;
  std::optional<NaturalGradientUpdate> pending_;
  bool updating_ = false;
  int64_t calls_ = 0;
  DeviceMatrix packed_;  // the spectrum and the calls, as floats
  bool is_packed_ = false;
};

}  // namespace buna
