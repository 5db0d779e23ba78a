#include "classify/training_directory.h"

#include <filesystem>
#include <utility>

#include "classify/classifier_file.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMetrics = "metrics.jsonl";

}  // namespace

TrainingDirectory::TrainingDirectory(std::string path, bool writes)
    : path_(std::move(path)), writes_(writes) {
  if (!writes_ || !fs::exists(path_)) return;
  if (!fs::is_directory(path_)) {
    fail("{} is a file, but the last argument is the directory for the models", path_);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    if (entry.path().extension() != ".model") continue;
    fail("{} would be lost or mixed with new models; choose another directory",
         entry.path().string());
  }
}

std::string TrainingDirectory::path_of(const std::string& name) const {
  return fs::path(path_) / name;
}

std::string TrainingDirectory::epoch_file(int epoch) { return fmt::format("epoch{}.model", epoch); }

void TrainingDirectory::create() {
  if (!writes_) return;
  fs::create_directories(path_);
  metrics_.open(path_of(kMetrics));
  if (!metrics_) fail_with_errno("cannot write " + path_of(kMetrics));
}

void TrainingDirectory::save(const std::string& name, const Classifier& classifier,
                             const DataSettings& data, int epochs) const {
  if (writes_) write_classifier(path_of(name), classifier, data, epochs);
}

void TrainingDirectory::remove(const std::string& name) const {
  if (writes_) fs::remove(path_of(name));
}

void TrainingDirectory::add_metrics(const std::string& line) {
  if (writes_ && !(metrics_ << line << '\n' << std::flush)) {
    fail_with_errno("cannot write " + path_of(kMetrics));
  }
}

}  // namespace buna
