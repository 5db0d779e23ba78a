#include <filesystem>

#include "classify/training_job.h"
#include "io/option_checks.h"

namespace buna {

void TrainingJobOptions::add_to(Options& options) {
  start.add_to(options);
  data.add_to(options);
  options.add("filelist", &filelist, "A file that names more training files, between white space");
  options.add_data_file("dev", &dev, "Data that chooses the best models, and when to stop");
  options.add_data_file("test", &test,
                        "Data to measure the network on at each report; it chooses nothing");
  options.add("held-out", &held_out,
              "Set this share of the samples aside, in place of --dev or --test, or half for each");
  trainer.add_to(options);
  options.add("report-interval", &report_interval,
              "Epochs between reports, at which it measures, keeps the best and may stop; 0 is "
              "never");
  options.add("measure-train", &measure_train,
              "Measure the training loss at each report, by a pass of its own, and before the "
              "first epoch too; otherwise it is the epoch's average");
  options.add("desired-error", &desired_error,
              "Stop at a report whose dev loss, or else training loss, is at most this");
  options.add("keep-best", &keep_best,
              "With dev data, keep best-test.model, best-total.model and best-accuracy.model");
  options.add("save-interval", &save_interval, "Epochs between files epochN.model; 0 is never");
  options.add("keep-epochs", &keep_epochs, "Keep only so many of those files; 0 keeps all");
  options.add("print-level", &print_level,
              "0: every report. 1: the network and the result. 2: neither");
  options.add("write-libcudann", &libcudann_file, "Also write the last network in that format");
  options.add("write-parameters", &parameter_directory,
              "Also write its parameters to this directory, in Paddle's format");
}

void TrainingJobOptions::check(const Options& given) const {
  trainer.check();
  require_fraction("held-out", held_out);
  require_at_least("report-interval", report_interval, 0);
  require_at_least("desired-error", desired_error.value_or(0), 0);
  require_at_least("save-interval", save_interval, 0);
  require_at_least("keep-epochs", keep_epochs, 0);
  if (print_level < 0 || print_level > 2) fail("--print-level must be 0, 1 or 2");
  if (report_interval == 0 && desired_error) {
    fail("--desired-error acts at reports, and --report-interval=0 makes none");
  }
  if (held_out > 0 && !test.empty() && !dev.empty()) {
    fail("--held-out stands in for --dev or --test, and both are given");
  }
  if (keep_best && given.given("keep-best") && held_out == 0 && dev.empty()) {
    fail("--keep-best needs --dev or --held-out to choose by");
  }
  std::error_code not_files;
  if (!dev.empty() && std::filesystem::equivalent(dev, test, not_files)) {
    fail("--dev and --test are the same file, so the test would flatter the best models");
  }
}

}  // namespace buna
