#include "fit/fit.h"
#include "fit/fit_device.h"

#include <mutex>
#include <optional>
#include <utility>

#include "base/progress.h"
#include "bindings.h"
#include "capi/cancellable.h"
#include "capi/flags.h"

namespace buna {
namespace {

// Carries each step's status to the calling thread, so that training never waits for Python.
class StatusQueue {
 public:
  void push(const FitStatus& status) {
    const std::lock_guard lock(mutex_);
    statuses_.push_back(status);
  }
  std::vector<FitStatus> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(statuses_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<FitStatus> statuses_;
};

nb::object number_or_none(std::optional<double> value) {
  return value ? nb::cast(*value) : nb::none();
}

void run_fit(const nb::tuple& texts, nb::handle directory, const nb::tuple& list, bool draw_bar,
             const nb::callable& report) {
  FitOptions options;
  DeviceOptions device = DeviceOptions::for_fit();
  Flags flags(texts_of<std::string>(list));
  options.add_to(flags);
  device.add_to(flags);
  flags.apply();
  options.texts = texts_of<std::string>(texts);
  options.directory = text_of(directory);
  options.threads = device.num_threads;
  options.settings = flags.settings();
  options.check(flags);

  StatusQueue queue;
  std::optional<Progress> bar;
  if (draw_bar) bar.emplace("Training", Progress::Shown::kAlways);
  const auto train = [&](const std::atomic<bool>& stop) {
    Ranks alone;
    fit(*select_fit_device(device, options, alone), options, [&](const FitStatus& status) {
      set_cancellation_flag(nullptr);  // from now on there is work to save
      queue.push(status);
      return !stop;
    });
  };
  run_interruptibly(train, [&] {
    for (const FitStatus& s : queue.take()) {
      if (bar) bar->update(s.fraction, fmt::format("{:.0f} words/s", s.words_per_second));
      report(s.step, s.epochs, s.seconds, s.fraction, s.words_per_second,
             number_or_none(s.train_perplexity), number_or_none(s.dev_perplexity));
    }
  });
}

}  // namespace

void bind_fit(nb::module_& module) { module.def("fit", run_fit); }

}  // namespace buna
