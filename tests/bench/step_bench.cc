#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <boost/core/demangle.hpp>
#include <cmath>
#include <map>

#include "base/random.h"
#include "base/stopwatch.h"
#include "cudamatrix/select_device.h"
#include "io/options.h"
#include "matrix/forwarding_device.h"
#include "rnnlm/training/objective_tracker.h"
#include "support/workloads.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Times whole training steps of 128 x 32 positions, uploads included, and prints a line of JSON for
each workload: lstm-256, lstm-1024, train-small, train-large or million-words.

  step_ms    the median over rounds of four steps, which is natural gradient's period
  build_ms   making a minibatch from an example, on one thread
  peak_mb    the device's memory; for million-words, an exact evaluation included
  profile    ms a step by operation, with a wait after each; so they add up to more than step_ms

Usage:   step_bench [options] WORKLOAD...
Example: BUNA_GPU_PATHS=graphs step_bench --use-gpu=yes --precision=bf16 lstm-256 train-large
)";

constexpr int kRound = 4, kExamples = 8;

// Passes everything on. While it is timing, it waits for each operation.
class Profiler final : public ForwardingDevice {
 public:
  using ForwardingDevice::ForwardingDevice;

  void begin_step() override {
    if (!timing) inner_.begin_step();
  }
  void end_step() override {
    if (!timing) inner_.end_step();
  }

  void run(const Operation& operation) override {
    if (!timing) return inner_.run(operation);
    inner_.synchronize();
    const Stopwatch clock;
    inner_.run(operation);
    inner_.synchronize();
    seconds[phase(operation)] += clock.seconds();
  }

  bool timing = false;
  std::map<std::string, double> seconds;

 private:
  static std::string phase(const Operation& operation) {
    if (const auto* gemm = std::get_if<Gemm>(&operation); gemm && gemm->precise)
      return "precise Gemm";
    const char* type = std::visit([](const auto& op) { return typeid(op).name(); }, operation);
    return boost::erase_all_copy(boost::core::demangle(type), "buna::");
  }
};

Workload workload_named(const std::string& name) {
  if (name == "lstm-256") return Workload::lstm(256);
  if (name == "lstm-1024") return Workload::lstm(1024);
  if (name == "train-small") return Workload::kaldi(256);
  if (name == "train-large") return Workload::kaldi(1024);
  if (name == "million-words") return Workload::large_vocabulary(1'000'000);
  fail("there is no workload '{}'; see --help", name);
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

class StepBench {
 public:
  StepBench(Device& device, const Workload& workload) : device_(device), objective_(device_) {
    Network network = workload.network();
    const EmbeddingSpec embedding = workload.embedding(network.input_dim);
    trainer_.emplace(device_, std::move(network), embedding, workload.options);
    MinibatchBuilder builder(workload.words, embedding.features_or_null(), workload.gradient);
    Minibatch batch;
    for (const Example& example : workload.examples(kExamples)) {
      const Stopwatch clock;
      builder.build(example, &batch);
      build_seconds_.push_back(clock.seconds());
      batches_.push_back(batch);
    }
  }

  // The fields of the JSON object.
  std::string run(double seconds, bool profiles, bool evaluates) {
    // Natural gradient starts with a dozen dearer steps, and then the graphs are captured.
    const Stopwatch warm_up;
    while (steps_ == 0 || (steps_ < 32 && warm_up.seconds() < seconds)) time_round();
    const int64_t first = steps_, replayed = device_.counters().replayed_steps;
    std::vector<double> times;
    for (const Stopwatch clock; times.empty() || clock.seconds() < seconds;)
      times.push_back(time_round());
    const double step = median(times), log_prob = log_probability(objective_.take());
    if (!std::isfinite(log_prob)) fail("the objective is not finite");
    const double share = 1.0 * (device_.counters().replayed_steps - replayed) / (steps_ - first);
    if (evaluates) evaluate_exactly(*trainer_);
    return fmt::format(
        R"("step_ms": {:.3f}, "positions_per_s": {:.0f}, "replayed": {:.2f}, "build_ms": {:.3f}, "peak_mb": {}{})",
        1e3 * step, batches_[0].shape.positions() / step, share, 1e3 * median(build_seconds_),
        device_.counters().peak_bytes / 1'000'000, profiles ? profile() : "");
  }

 private:
  // Seconds a step.
  double time_round() {
    const Stopwatch clock;
    for (int i = 0; i < kRound; ++i) {
      ++steps_;
      trainer_->train(batches_[steps_ % kExamples], steps_,
                      {mix(0, steps_), static_cast<float>(steps_), 0.1F}, objective_.on_device());
    }
    device_.synchronize();
    return clock.seconds() / kRound;
  }

  std::string profile() {
    device_.timing = true;
    time_round();
    std::string fields;
    for (const auto& [name, seconds] : device_.seconds) {
      fields += fmt::format(R"({}"{}": {:.3f})", fields.empty() ? "" : ", ", name,
                            1e3 * seconds / kRound);
    }
    return R"(, "profile": {)" + fields + "}";
  }

  Profiler device_;
  ObjectiveAccumulator objective_;
  std::optional<Trainer> trainer_;
  std::vector<Minibatch> batches_;
  std::vector<double> build_seconds_;
  int64_t steps_ = 0;
};

void run(Options& options) {
  DeviceOptions device_options{"optional"};
  double seconds = 1;
  bool profiles = true;
  device_options.add_to(options);
  options.add("seconds", &seconds, "How long to time each workload, at least");
  options.add("profile", &profiles, "Also time each kind of operation");
  for (const std::string& name : options.parse(kUsage, 1, Options::kUnlimited)) {
    const Workload workload = workload_named(name);
    const std::unique_ptr<Device> device = select_device(device_options);
    const std::string fields =
        StepBench(*device, workload).run(seconds, profiles, name == "million-words");
    fmt::print("{{\"workload\": \"{}\", \"device\": \"{}\", {}}}\n", name, device->description(),
               fields);
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
