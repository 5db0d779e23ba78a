#include "cudamatrix/self_check/checked_gpu.h"

#include "base/log.h"
#include "base/stopwatch.h"
#include "cudamatrix/self_check/card_record.h"

namespace buna {
namespace {

// A path that gains less is left off, as the gain may be noise.
constexpr double kLeastGain = 1.03;

class CardLost : public GpuFaulty {
 public:
  using GpuFaulty::GpuFaulty;
};

class Examiner {
 public:
  Examiner(const GpuRequest& request, const GpuHardware& hardware, Device& plain)
      : request_(request), hardware_(hardware), plain_(plain), record_(plain.traits()) {}

  void check_plain_path() {
    const Stopwatch clock;
    const size_t known = record_.faults.size();
    for (const Check& check : checks_for(request_.work)) {
      if (record_.faults.count(check.name) == 0) {
        const std::string fault = fault_of(check, plain_);
        record_.faults[check.name] = fault;
      }
      const std::string& fault = record_.faults[check.name];
      if (fault.empty()) continue;
      record_.save();
      throw GpuFaulty(fmt::format("{} fails its self-check: {}; {}", plain_.description(), fault,
                                  record_.advice()));
    }
    if (record_.faults.size() == known) return;
    record_.save();
    BUNA_LOG("The card gave the CPU's results in {} checks, in {:.1f} s",
             record_.faults.size() - known, clock.seconds());
  }

  // Each path is tried on top of those already taken.
  GpuPaths choose_paths() {
    GpuPaths chosen;
    if (request_.work == GpuWork::kScoring) return chosen;
    for (const auto& [name, on] : kGpuPaths) {
      if (request_.paths && !((*request_.paths).*on)) continue;
      GpuPaths more = chosen;
      more.*on = true;
      try {
        if (takes(more, chosen, name)) chosen = more;
      } catch (const CardLost&) {
        throw;
      } catch (const Error& error) {
        BUNA_WARN("The GPU path {} is off for this job: {}", name, error.what());
      }
    }
    return chosen;
  }

 private:
  // A card's errors may be of the moment, so they are thrown and not remembered.
  std::string fault_of(const Check& check, Device& device) const {
    try {
      const double excess = excess_error(
          check, device, device.traits().tensor_cores ? request_.precision : GpuPrecision::kFp32);
      if (excess <= 1) return "";
      return fmt::format("{} differs from the CPU's result, by {:.3g} times what rounding explains",
                         check.name, excess);
    } catch (const GpuFull&) {
      throw;
    } catch (const Error& error) {
      throw GpuFaulty(fmt::format("{} fails in the self-check: {}", check.name, error.what()));
    }
  }

  std::string fault_of(GpuPaths paths, Device& device) const {
    for (const Check& check : checks_of_paths()) {
      if (std::string fault = fault_of(check, device); !fault.empty()) return fault;
    }
    if (paths.graphs && device.counters().replayed_steps == 0) fail("no step was replayed");
    return "";
  }

  bool takes(GpuPaths more, GpuPaths chosen, const char* added) {
    const std::string names = more.names();
    const bool timed = !request_.paths;
    if (timed && record_.seconds.count(chosen.names()) == 0) {
      const double seconds = hardware_.time_step(*hardware_.open(request_.precision, chosen));
      record_.seconds[chosen.names()] = seconds;
    }
    const auto known = record_.faults.find(names);
    if (known == record_.faults.end() ||
        (known->second.empty() && timed && record_.seconds.count(names) == 0)) {
      try_out(more, timed);
    }
    if (const std::string& fault = record_.faults[names]; !fault.empty()) {
      BUNA_WARN("The GPU path {} is off: {}; {}", added, fault, record_.advice());
      return false;
    }
    return !timed || kLeastGain * record_.seconds[names] < record_.seconds[chosen.names()];
  }

  // A path may hang the process or ruin its use of the card, so it counts as faulty until it has
  // passed. The next job then does without it.
  void try_out(GpuPaths paths, bool timed) {
    const std::string names = paths.names();
    record_.faults[names] = "its check did not finish";
    record_.save();
    try {
      const std::unique_ptr<Device> device = hardware_.open(request_.precision, paths);
      const std::string fault = fault_of(paths, *device);
      if (fault.empty() && timed) {
        const double seconds = hardware_.time_step(*device);
        record_.seconds[names] = seconds;
      }
      record_.faults[names] = fault;
    } catch (const Error& error) {
      const bool lost = is_lost();
      if (lost) {
        record_.faults[names] = error.what();
      } else {
        record_.faults.erase(names);
      }
      record_.save();
      if (!lost) throw;
      throw CardLost(fmt::format(
          "with {}, {}. This process has lost the card, but the next will do without that path",
          names, error.what()));
    }
    record_.save();
  }

  bool is_lost() {
    try {
      plain_.synchronize();
      return false;
    } catch (const Error&) {
      return true;
    }
  }

  const GpuRequest& request_;
  const GpuHardware& hardware_;
  Device& plain_;
  CardRecord record_;
};

}  // namespace

std::unique_ptr<Device> open_checked_gpu(const GpuRequest& request, const GpuHardware& hardware) {
  // While it is open, the others are of the same card.
  const std::unique_ptr<Device> plain = hardware.open(request.precision, {});
  Examiner examiner(request, hardware, *plain);
  examiner.check_plain_path();
  return hardware.open(request.precision, examiner.choose_paths());
}

}  // namespace buna
