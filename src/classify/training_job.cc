#include "classify/training_job.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>

#include "base/log.h"
#include "base/progress.h"
#include "base/stop_request.h"
#include "classify/libcudann.h"
#include "classify/prepared_data.h"
#include "classify/training_directory.h"
#include "formats/paddle/parameter_file.h"
#include "io/line_reader.h"
#include "io/output.h"

namespace buna {
namespace {

constexpr int kEvaluationSamples = 128;  // at a time

std::vector<std::string> training_files(const TrainingJobOptions& options) {
  std::vector<std::string> files = options.files;
  if (!options.filelist.empty()) {
    for (LineReader lines(plain_path(options.filelist)); lines.next();) {
      files.insert(files.end(), lines.fields().begin(), lines.fields().end());
    }
  }
  if (files.empty()) fail("there is no training data: name it before DIR, or in --filelist");
  return files;
}

Selection take_last(Selection& all, int count) {
  Selection taken{all.data, {all.samples.end() - count, all.samples.end()}};
  all.samples.resize(all.size() - count);
  return taken;
}

// The same samples for every seed, so that runs can be compared.
Selection hold_out(Selection& all, double share) {
  const auto count = static_cast<int>(std::lround(share * all.size()));
  if (count == 0 || count == all.size()) {
    fail("--held-out={} of {} samples leaves one side empty", share, all.size());
  }
  Random(0).shuffle(all.samples);
  Selection held = take_last(all, count);
  std::sort(all.samples.begin(), all.samples.end());
  return held;
}

// Whether the network gets other numbers than the rows of a FANN file would hold.
bool changes_rows(const DataSettings& data, const ValueShape& input) {
  return !data.mean.empty() || (input.is_image() && input.channels() > 1);
}

class TrainingJob {
 public:
  TrainingJob(Device& device, TrainingJobOptions& options, const Options& given, Ranks& ranks)
      : options_(options), ranks_(ranks), directory_(options.directory, ranks.leads()) {
    StartingPoint start(options.start, options.data, given);
    const std::vector<std::string> files = training_files(options);
    train_data_ = read_dataset(files, options.data);
    classifier_ = start.make(device, train_data_->input_shape(), options.trainer.seed);
    epoch_ = start.epochs();
    if (!options.libcudann_file.empty()) check_libcudann(*classifier_);
    if (!options.libcudann_file.empty() && changes_rows(options.data, train_data_->input_shape())) {
      fail("--write-libcudann has no place for a mean image, or for the order of several maps");
    }
    if (classifier_->input_options().sparse && (options.data.crop < 1 || options.data.mirror)) {
      fail("the input has sparse=true, which cannot go with --crop or --mirror");
    }

    train_data_ = prepare_data(std::move(train_data_), files.front(), *classifier_);
    train_ = Selection::all_of(*train_data_);
    if (!options.dev.empty()) dev_ = read_selection(options.dev, options.data, &dev_data_);
    if (!options.test.empty()) test_ = read_selection(options.test, options.data, &test_data_);
    if (options.held_out > 0) (has_test() ? dev_ : test_) = hold_out(train_, options.held_out);
    const bool chooses =
        options.report_interval > 0 && (options.keep_best || options.desired_error);
    if (chooses && !has_dev() && options.held_out > 0) dev_ = take_last(test_, test_.size() / 2);
    ranks.require_same(fmt::format("{} {} {} {} {}", train_.size(), dev_.size(), test_.size(),
                                   options.trainer.seed, classifier_->spec().xconfig),
                       "the data, seed or network");
  }

  void run() {
    ClassifierTrainer trainer(*classifier_, train_, options_.trainer, ranks_);
    directory_.create();
    if (options_.print_level < 2) describe();
    if (options_.measure_train && options_.print_level == 0) {
      BUNA_LOG("Starting: train loss {:.6g}{}", measure(train_).loss,
               has_test() ? fmt::format(", test loss {:.6g}", measure(test_).loss) : "");
    }
    const bool stopped = train(trainer);
    save(TrainingDirectory::kFinalModel);
    if (ranks_.leads()) write_other_formats();
    if (stopped && ranks_.leads()) {
      fail("stopped by a signal; go on with --init={}",
           directory_.path_of(TrainingDirectory::kFinalModel));
    }
    if (stopped || !has_test() || options_.print_level == 2) return;
    const std::string report = format_report(measure(test_), *classifier_);
    if (ranks_.leads()) write_file(plain_path("-"), report);
  }

 private:
  bool has_dev() const { return dev_.size() > 0; }
  bool has_test() const { return test_.size() > 0; }

  Selection read_selection(const std::string& path, DataSettings& settings,
                           std::unique_ptr<Dataset>* data) const {
    *data = prepare_data(read_dataset({&path, 1}, settings), path, *classifier_);
    return Selection::all_of(**data);
  }

  void describe() const {
    int64_t count = 0;
    for (const ClassifierParameter& parameter : classifier_->parameters()) {
      count += parameter.is_state ? 0 : parameter.values.size();
      BUNA_VLOG(1, "{} is {} x {}", parameter.name, parameter.values.rows, parameter.values.cols);
    }
    BUNA_LOG(
        "Network: {} inputs, {} layers, {} outputs, {} parameters; {} training{} and {} test "
        "samples",
        classifier_->spec().input.dim, classifier_->layers().size(), classifier_->output_dim(),
        count, train_.size(), has_dev() ? fmt::format(", {} dev", dev_.size()) : "", test_.size());
  }

  // Returns whether a signal stopped it.
  bool train(ClassifierTrainer& trainer) {
    const StopRequest stop;
    Progress bar("Training", Progress::Shown::kAlways);
    bool stopped = false;
    const int epochs = options_.trainer.epochs;
    for (int done = 1; done <= epochs; ++done) {
      const Stopwatch clock;
      const Evaluation average = trainer.train_epoch(++epoch_, [&](double fraction) {
        if (options_.print_level == 0 && bar.due()) bar.update((done - 1 + fraction) / epochs);
        return !(stopped = ranks_.any(stop.made()));
      });
      if (average.samples < train_.size()) --epoch_;
      if (stopped || trainer.ended()) break;
      const double seconds = clock.seconds();
      if (options_.save_interval > 0 && done % options_.save_interval == 0) save_epoch();
      if (options_.report_interval == 0 || done % options_.report_interval != 0) continue;
      const double error = report(average, seconds);
      if (options_.desired_error && error <= *options_.desired_error) {
        if (options_.print_level == 0) {
          BUNA_LOG("Desired error reached on the {} data", has_dev() ? "dev" : "training");
        }
        break;
      }
    }
    return stopped;
  }

  Evaluation measure(const Selection& selection) {
    const Evaluation result = evaluate(*classifier_, selection, kEvaluationSamples * ranks_.size(),
                                       options_.trainer.top_k, ranks_);
    if (!std::isfinite(result.loss)) fail("the loss is no longer finite; lower --learning-rate");
    return result;
  }

  // Returns the error that training may stop at.
  double report(const Evaluation& average, double seconds) {
    std::string line =
        fmt::format("Epoch {}: average loss {:.6g} in {:.3g} s", epoch_, average.loss, seconds);
    std::string json = fmt::format(R"({{"epoch": {}, "seconds": {:.6f}, "average": {})", epoch_,
                                   seconds, format_json(average));
    double error = average.loss;
    if (options_.measure_train) {
      const Evaluation train = measure(train_);
      line += fmt::format(", train loss {:.6g}", train.loss);
      json += R"(, "train": )" + format_json(train);
      error = train.loss;
    }
    const auto add = [&](const char* name, const Selection& selection) {
      const Evaluation result = measure(selection);
      line += fmt::format(", {} loss {:.6g}", name, result.loss);
      if (classifier_->output_dim() > 1)
        line += fmt::format(", accuracy {:.2f}%", 100 * result.accuracy);
      if (result.top_k > 1)
        line += fmt::format(", top-{} {:.2f}%", result.top_k, 100 * result.top_k_accuracy);
      json += fmt::format(R"(, "{}": {})", name, format_json(result));
      return result;
    };
    if (has_test()) add("test", test_);
    if (has_dev()) {
      const Evaluation dev = add("dev", dev_);
      if (options_.keep_best && keep_best({dev.loss, error + dev.loss, -dev.accuracy}))
        line += " ***";
      error = dev.loss;
    }
    directory_.add_metrics(json + "}");
    if (options_.print_level == 0) BUNA_LOG("{}", line);
    return error;
  }

  // Returns whether any of the three errors is the least so far.
  bool keep_best(const std::array<double, 3>& errors) {
    constexpr const char* kNames[] = {"best-test.model", "best-total.model", "best-accuracy.model"};
    bool improved = false;
    for (size_t i = 0; i < errors.size(); ++i) {
      if (errors[i] >= least_errors_[i]) continue;
      least_errors_[i] = errors[i];
      save(kNames[i]);
      improved = true;
    }
    return improved;
  }

  void save_epoch() {
    save(TrainingDirectory::epoch_file(epoch_));
    if (options_.keep_epochs == 0) return;
    const int64_t old = epoch_ - int64_t{options_.keep_epochs} * options_.save_interval;
    if (old > 0) directory_.remove(TrainingDirectory::epoch_file(static_cast<int>(old)));
  }

  void write_other_formats() const {
    if (!options_.libcudann_file.empty()) write_libcudann(options_.libcudann_file, *classifier_);
    if (options_.parameter_directory.empty()) return;
    std::deque<Matrix> values;
    std::vector<NamedParameter> named;
    for (const ClassifierParameter& parameter : classifier_->parameters()) {
      values.push_back(download(classifier_->device(), parameter.values));
      named.push_back({parameter.name, values.back().view()});
    }
    write_parameters(options_.parameter_directory, named);
  }

  void save(const std::string& name) const {
    directory_.save(name, *classifier_, options_.data, epoch_);
  }

  const TrainingJobOptions& options_;
  Ranks& ranks_;
  TrainingDirectory directory_;
  std::unique_ptr<Dataset> train_data_, dev_data_, test_data_;
  Selection train_, dev_, test_;  // dev_ makes every choice, so that test_'s figures are fair
  std::unique_ptr<Classifier> classifier_;
  int epoch_ = 0;  // those finished, the starting model's included
  std::array<double, 3> least_errors_{INFINITY, INFINITY, INFINITY};
};

}  // namespace

void train_classifier(Device& device, TrainingJobOptions& options, const Options& given,
                      Ranks& ranks) {
  TrainingJob(device, options, given, ranks).run();
}

}  // namespace buna
