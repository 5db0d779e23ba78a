#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "fit/records/checkpoint.h"
#include "fit/records/report.h"
#include "fit/setup/initial_model.h"
#include "formats/directory/model_description.h"
#include "formats/training_record.h"
#include "io/files/file_descriptor.h"

namespace buna {

// The directory that rnnlm-fit writes, locked against other runs.
//
// The network, the embedding and model.json must change together. So each best model gets a folder
// of its own, the link `best` names it, and the files with Kaldi's names are links through that.
class RunDirectory {
 public:
  // Makes the directory if need be. Refuses one that holds anything, unless `resume` is set and it
  // holds a checkpoint. A copy that has lost its links, or has files in their place, gets them
  // back.
  RunDirectory(const std::string& path, bool resume);

  static std::string checkpoint_in(const std::filesystem::path& directory);
  std::string checkpoint_path() const { return checkpoint_in(root_); }
  bool has_checkpoint() const;

  // The files that do not change in training.
  void write_fixed_files(const Vocabulary& vocabulary, const InitialModel& model,
                         const std::string& xconfig, const TrainingRecord& record) const;
  // The files that tell how training has gone.
  void write_records(const FitProgress& progress, const RunFacts& facts) const;

  // Removes what a run without a best model has written, so that another can start here.
  void discard() const;

  std::optional<ModelDescription> best() const;
  void replace_best(const Network& network, ConstView table,
                    const ModelDescription& description) const;

 private:
  std::filesystem::path write_best_folder(const Network& network, ConstView table,
                                          const ModelDescription& description) const;
  void make_best(const std::filesystem::path& folder) const;
  void recover_best() const;
  void link(const std::string& name, const std::filesystem::path& target) const;
  void link_best_files() const;
  void remove_leftovers() const;

  std::filesystem::path root_;
  Descriptor handle_;
};

}  // namespace buna
