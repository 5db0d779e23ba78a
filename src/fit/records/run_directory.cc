#include "fit/records/run_directory.h"

#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <cerrno>
#include <vector>

#include "base/error.h"
#include "fit/records/report.h"
#include "formats/directory/model_directory.h"
#include "io/fields.h"
#include "io/files/folders.h"
#include "io/files/overwrite_guard.h"
#include "matrix/matrix_io.h"
#include "text/features/feature_matrix.h"
#include "text/words/unigram.h"

namespace buna {
namespace {

namespace fs = std::filesystem;
using namespace model_file;

constexpr const char* kMetrics = "metrics.jsonl";
constexpr const char* kCurves = "curves.jsonl";
constexpr const char* kReport = "report.html";
constexpr const char* kBest = "best";
constexpr const char* kBestPrefix = "best.";

// The network is linked last, since readers take it for the sign of a finished model. A model has
// one of its two files.
constexpr std::array<const char*, 4> kBestFiles = {kDescription, kFeatureEmbedding, kNetwork,
                                                   kOwnNetwork};

bool is_best_folder(const fs::path& path) {
  const std::string name = path.filename();
  return starts_with(name, kBestPrefix) && fs::is_directory(fs::symlink_status(path)) &&
         name.find_first_not_of("0123456789+", name.find('.') + 1) == std::string::npos;
}

// Some ways of copying leave a link as a file that holds the name of its target.
bool holds_model(const fs::path& folder) {
  constexpr uintmax_t kLongestLink = 64;
  const auto has = [&](const char* name) {
    return fs::is_regular_file(fs::symlink_status(folder / name));
  };
  return has(kDescription) && fs::file_size(folder / kDescription) > kLongestLink &&
         has(kFeatureEmbedding) && (has(kNetwork) || has(kOwnNetwork));
}

}  // namespace

RunDirectory::RunDirectory(const std::string& path, bool resume) : root_(path) {
  if (fs::exists(root_) && !fs::is_directory(root_)) {
    fail("{} is a file; the last argument is the directory for the model", path);
  }
  fs::create_directories(root_);
  handle_ = Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), path);
  // Some network file systems have no locks; training goes on without one there.
  if (flock(handle_.fd(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail("another rnnlm-fit is using {}", path);
  }
  if (has_checkpoint()) {
    if (!resume)
      fail("{} holds an earlier run; add --resume to go on with it, or name a new directory", path);
    note_own_directory(root_ / "config");  // they may be named as the same inputs again
    recover_best();
  } else {
    for (const fs::directory_entry& entry : fs::directory_iterator(root_)) {
      if (is_temporary(entry)) continue;
      fail("{} is not empty, and has no checkpoint to resume from; name a new directory", path);
    }
  }
  remove_leftovers();
}

std::string RunDirectory::checkpoint_in(const fs::path& directory) {
  return directory / "checkpoint.safetensors";
}

bool RunDirectory::has_checkpoint() const { return fs::exists(checkpoint_path()); }

void RunDirectory::write_fixed_files(const Vocabulary& vocabulary, const InitialModel& model,
                                     const std::string& xconfig,
                                     const TrainingRecord& record) const {
  write_file(plain_path(root_ / kTraining), record.json(), Durability::kOnDisk);
  write_vocabulary_files(root_, vocabulary);
  write_word_features(plain_path(root_ / kWordFeatures), *model.embedding.word_features);
  write_unigram_probs(plain_path(root_ / kUnigram), model.unigram);
  write_features(plain_path(root_ / kFeatures), model.features);
  if (!xconfig.empty()) write_file(plain_path(root_ / kXconfig), xconfig, Durability::kOnDisk);
  write_file(plain_path(root_ / kDataWeights), "train 1 1.0\n", Durability::kOnDisk);
  if (best()) link_best_files();
}

void RunDirectory::write_records(const FitProgress& progress, const RunFacts& facts) const {
  write_file(plain_path(root_ / kMetrics), progress.metrics);
  write_file(plain_path(root_ / kCurves), progress.curves);
  write_file(plain_path(root_ / kReport),
             report_page(root_.string(), facts, progress.metrics, progress.curves));
}

void RunDirectory::discard() const {
  for (const char* name :
       {"config", kTraining, kSymbols, kWordFeatures, kUnigram, kMetrics, kCurves, kReport}) {
    fs::remove_all(root_ / name);
  }
  fs::remove(checkpoint_path());
}

std::optional<ModelDescription> RunDirectory::best() const {
  const fs::path path = root_ / kBest / kDescription;
  if (!fs::exists(path)) return std::nullopt;
  return ModelDescription::read(path);
}

void RunDirectory::replace_best(const Network& network, ConstView table,
                                const ModelDescription& description) const {
  const fs::path folder = write_best_folder(network, table, description);
  if (fs::exists(root_ / kWordEmbedding)) {  // Kaldi's scripts would pair it with the new network
    fs::rename(root_ / kWordEmbedding, root_ / "word_embedding.old.mat");
  }
  make_best(folder);
  remove_leftovers();
}

fs::path RunDirectory::write_best_folder(const Network& network, ConstView table,
                                         const ModelDescription& description) const {
  fs::path folder = root_ / fmt::format("{}{}", kBestPrefix, description.step);
  while (!fs::create_directory(folder)) folder += "+";  // a resumed run may repeat a step
  const char* network_file = write_directory_network(folder, network);
  Output output(plain_path(folder / kFeatureEmbedding), Durability::kOnDisk);
  KaldiWriter writer(output, true);
  write_matrix(writer, table);
  output.close();
  ModelDescription with_files = description;
  for (const char* file : {network_file, kFeatureEmbedding}) {
    with_files.file_checksums[file] = file_checksum(folder / file);
  }
  with_files.write(folder / kDescription);
  return folder;
}

void RunDirectory::make_best(const fs::path& folder) const {
  sync_folder(root_);
  link(kBest, folder.filename());
  link_best_files();
}

// Unless `best` names a folder with a model, it is pointed at the latest model that is here in any
// form. A model is only ever replaced by a better one, so that is the best.
void RunDirectory::recover_best() const {
  if (fs::is_symlink(root_ / kBest)) {
    const fs::path target = fs::read_symlink(root_ / kBest);
    if (!target.has_parent_path() && is_best_folder(root_ / target) && holds_model(root_ / target))
      return;
  }
  std::vector<fs::path> places;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_)) {
    if (is_best_folder(entry)) places.push_back(entry);
  }
  places.insert(places.end(), {root_ / kBest, root_});
  fs::path latest;
  int64_t latest_step = -1;
  for (const fs::path& place : places) {
    if (!holds_model(place)) continue;
    const int64_t step = ModelDescription::read(place / kDescription).step;
    if (step <= latest_step) continue;
    latest = place;
    latest_step = step;
  }
  if (latest.empty()) return;
  // The others are about to go, so a copy that was cut short is an error here.
  const Network network = read_directory_network(latest);
  const Matrix table = read_matrix(plain_path(latest / kFeatureEmbedding));
  if (latest != root_ && is_best_folder(latest)) return make_best(latest);
  make_best(
      write_best_folder(network, table.view(), ModelDescription::read(latest / kDescription)));
}

void RunDirectory::link_best_files() const {
  for (const char* file : kBestFiles) {
    if (fs::exists(root_ / kBest / file)) link(file, fs::path(kBest) / file);
  }
}

void RunDirectory::link(const std::string& name, const fs::path& target) const {
  if (fs::is_symlink(root_ / name) && fs::read_symlink(root_ / name) == target) return;
  const fs::path temporary = temporary_path(root_, name);
  fs::remove(temporary);  // a killed run may have left it
  fs::create_symlink(target, temporary);
  // A copy of the directory may have a folder where the link was.
  if (fs::is_directory(fs::symlink_status(root_ / name))) fs::remove_all(root_ / name);
  fs::rename(temporary, root_ / name);
  sync_folder(root_);
}

// What killed runs left, and earlier best models.
void RunDirectory::remove_leftovers() const {
  const fs::path current = fs::is_symlink(root_ / kBest) ? fs::read_symlink(root_ / kBest) : "";
  for (const fs::directory_entry& entry : fs::directory_iterator(root_)) {
    if (!is_best_folder(entry) || entry.path().filename() == current) continue;
    // The description goes first, so that what a kill leaves is not taken for a model.
    for (const char* file : kBestFiles) fs::remove(entry.path() / file);
    remove_temporaries(entry);
    if (fs::is_empty(entry)) fs::remove(entry);
  }
  remove_temporaries(root_);
  remove_temporaries(root_ / "config");
}

}  // namespace buna
