#include "rnnlm/fit/run_directory.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/error.h"
#include "io/fields.h"
#include "io/folders.h"
#include "matrix/matrix_io.h"
#include "nnet3/model_file.h"
#include "rnnlm/fit/report.h"
#include "rnnlm/model_directory.h"
#include "text/unigram.h"
#include "text/word_features.h"

namespace buna {
namespace {

namespace fs = std::filesystem;
using namespace model_file;

constexpr const char* kMetrics = "metrics.jsonl";
constexpr const char* kCurves = "curves.jsonl";
constexpr const char* kReport = "report.html";
constexpr const char* kBest = "best";
constexpr const char* kBestPrefix = "best.";

template <typename Write>
void write_durably(const fs::path& path, const Write& write) {
  Output output(plain_path(path), Durability::kOnDisk);
  KaldiWriter writer(output, true);
  write(writer);
  output.close();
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
  } else {
    for (const fs::directory_entry& entry : fs::directory_iterator(root_)) {
      if (is_temporary(entry)) continue;
      fail("{} is not empty, and has no checkpoint to resume from; name a new directory", path);
    }
  }
  remove_leftovers();
}

std::string RunDirectory::checkpoint_path() const { return root_ / "checkpoint.safetensors"; }

bool RunDirectory::has_checkpoint() const { return fs::exists(checkpoint_path()); }

void RunDirectory::write_fixed_files(const Vocabulary& vocabulary, const InitialModel& model,
                                     const std::string& xconfig) const {
  write_vocabulary_files(root_, vocabulary);
  write_word_features(plain_path(root_ / kWordFeatures), *model.embedding.word_features);
  write_unigram_probs(plain_path(root_ / kUnigram), model.unigram);
  write_features(plain_path(root_ / kFeatures), model.features);
  if (!xconfig.empty()) write_file(plain_path(root_ / kXconfig), xconfig, Durability::kOnDisk);
  write_file(plain_path(root_ / kDataWeights), "train 1 1.0\n", Durability::kOnDisk);
  if (best()) link_best_files();
}

void RunDirectory::write_records(const FitProgress& progress) const {
  write_file(plain_path(root_ / kMetrics), progress.metrics);
  write_file(plain_path(root_ / kCurves), progress.curves);
  write_file(plain_path(root_ / kReport),
             report_page(root_.string(), progress.metrics, progress.curves));
}

void RunDirectory::discard() const {
  for (const char* name :
       {"config", kSymbols, kWordFeatures, kUnigram, kMetrics, kCurves, kReport}) {
    fs::remove_all(root_ / name);
  }
  fs::remove(checkpoint_path());
}

std::optional<ModelDescription> RunDirectory::best() const {
  const fs::path path = root_ / kBest / kDescription;
  if (!fs::exists(path)) return std::nullopt;
  return ModelDescription::read(path);
}

void RunDirectory::replace_best(const NetworkSpec& network, ConstView table,
                                const ModelDescription& description) const {
  std::string name = fmt::format("{}{}", kBestPrefix, description.step);
  while (!fs::create_directory(root_ / name)) name += "+";  // a resumed run may repeat a step
  write_durably(root_ / name / kNetwork, [&](KaldiWriter& out) { write_nnet3(network, out); });
  write_durably(root_ / name / kFeatureEmbedding,
                [&](KaldiWriter& out) { write_matrix(out, table); });
  ModelDescription with_files = description;
  for (const char* file : {kNetwork, kFeatureEmbedding}) {
    with_files.file_checksums[file] = file_checksum(root_ / name / file);
  }
  with_files.write(root_ / name / kDescription);
  if (fs::exists(root_ / kWordEmbedding)) {  // Kaldi's scripts would pair it with the new network
    fs::rename(root_ / kWordEmbedding, root_ / "word_embedding.old.mat");
  }
  sync_folder(root_);
  link(kBest, name);
  link_best_files();
  remove_leftovers();
}

// The network is last, since readers take it for the sign of a finished model.
void RunDirectory::link_best_files() const {
  for (const char* file : {kDescription, kFeatureEmbedding, kNetwork}) {
    link(file, fs::path(kBest) / file);
  }
}

void RunDirectory::link(const std::string& name, const fs::path& target) const {
  if (fs::is_symlink(root_ / name) && fs::read_symlink(root_ / name) == target) return;
  const fs::path temporary = temporary_path(root_, name);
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
    const std::string name = entry.path().filename();
    const bool model = starts_with(name, kBestPrefix) &&
                       name.find_first_not_of("0123456789+", name.find('.') + 1) == name.npos;
    if (model && name != current) fs::remove_all(entry);
  }
  remove_temporaries(root_);
  remove_temporaries(root_ / "config");
}

}  // namespace buna
