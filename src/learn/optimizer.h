// Updates a list of parameters:
//
//   Optimizer optimizer(device, {{"weights", w, dw}, {"table", e, {}, true}}, flags.resolve());
//   while (optimizer.begin_update(time)) {
//     ... forward and backward ...
//     optimizer.set_gradient(1, de, rows);
//     optimizer.update();
//   }
//   optimizer.catch_up();
//
// To backstitch, run forward and backward twice, for update(kBack) and update(kForward).
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "learn/backstitch.h"
#include "learn/learner.h"
#include "learn/regularizer.h"

namespace buna {

// Whether a parameter's name matches a pattern with the shell's wildcards.
bool matches_pattern(std::string_view pattern, const std::string& name);

struct OptimizerOptions {
  struct Group {
    std::string pattern;  // for matches_pattern()
    LearnerOptions learner;
  };

  LearnerOptions learner;
  std::vector<Group> groups;  // a parameter takes the last that matches, or else `learner`

  // Norms of all the parameters together; 0 is no limit.
  float max_gradient_norm = 0;  // for one sample
  float max_change = 0;
  float weight_decay = 0;  // of AdamW and Muon
  float backstitch_scale = 0;
  // Leave out an update that is not finite, at the cost of two more passes. Limits do so anyway.
  bool guard = false;

  const LearnerOptions& learner_for(const std::string& name) const;
  // Throws Error for a group that matches none of them.
  void check_groups(const std::vector<std::string>& names) const;
};

// How an optimizer shares its work with those of other processes. Either may be empty.
struct OptimizerPeers {
  // For parameters that are slices of larger ones: makes the squared norms those of the wholes.
  std::function<void(Span<double>)> sum_norms;
  // For copies of the same parameters: takes the place of Orthogonalizer::finish().
  std::function<void(Orthogonalizer&)> orthogonalize;
};

// In order: pruning, clipping, each parameter's learner, max-change, noise and the penalties.
// Without limits on the change, a learner takes one pass over its parameter. An update never waits
// for the device, and allocates nothing after the first.
class Optimizer {
 public:
  Optimizer(Device& device, const std::vector<TrainedParameter>& parameters,
            const OptimizerOptions& options);

  void work_with(OptimizerPeers peers) { peers_ = std::move(peers); }

  // Uploads what the schedules say, so it comes before Device::begin_step(). Returns false if every
  // rate is 0, which means that learning has ended.
  bool begin_update(const UpdateTime& time);
  // Row i of `gradient` is that of row rows[i]. The rows are distinct, and in device memory; null
  // means all of them.
  void set_gradient(int parameter, View gradient, const int32_t* rows);
  void update(Stitch stitch = Stitch::kNone, float l2_scale = 1);
  // Pays the penalties that were put off. Call it before the values are evaluated or published, but
  // not for a checkpoint, as state() holds what is owed.
  void catch_up();

  bool trains(int parameter) const { return slots_[parameter].training.has_value(); }
  // Device memory: what max-change multiplied a parameter's last change by, or for one past the
  // last parameter, the common factor. Only with a limit or the guard.
  const float* change_factor(int parameter) const { return limiter_.factor(parameter); }

  // These wait for the device. Updates whose gradient was not finite are counted with those whose
  // change was not.
  ChangeLimiter::Counts counts() const;
  int64_t clipped_steps() const { return clipper_.counts().global; }

  // All that training changes but the values.
  TrainingState state() const;

 private:
  struct Training {
    Training(Device& device, const LearnerOptions& options, const TrainedParameter& parameter)
        : learner(device, options, parameter),
          regularizer(device, options, parameter, learner.multipliers()) {}
    Learner learner;
    Regularizer regularizer;
  };
  struct Slot {
    TrainedParameter parameter;
    LearnerOptions options;            // with the parameter's own settings
    std::optional<Training> training;  // none if it is static
    bool active = false;               // in this update
    LearnerStep step = {};             // what its operations share
    View change = {};
  };

  static std::vector<Slot> make_slots(Device& device,
                                      const std::vector<TrainedParameter>& parameters,
                                      const OptimizerOptions& options);
  std::vector<float> limits(float LearnerSettings::*limit) const;
  template <typename Visit>
  void for_active(const Visit& visit);
  void find_factors(ChangeLimiter& limiter, float scale, float limit_scale);

  Device& device_;
  OptimizerOptions options_;
  std::vector<Slot> slots_;
  // Each has one more group, with no parameters, whose factor is the common one.
  ChangeLimiter clipper_, limiter_;
  bool clips_, limits_;
  Orthogonalizer orthogonalizer_;
  OptimizerPeers peers_;
  UpdateTime time_;
  std::vector<LearnerScalars> scalars_;
  DeviceArray<LearnerScalars> device_scalars_;
};

}  // namespace buna
