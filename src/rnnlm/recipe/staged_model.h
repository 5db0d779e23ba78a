#pragma once

#include <filesystem>

namespace buna {

// A model directory that is made from another. Its files are written aside, and take the place of
// an earlier model's only when all are whole. Other files in the directory stay.
class StagedModel {
 public:
  // Refuses a target that holds files of `source`.
  StagedModel(std::filesystem::path target, const std::filesystem::path& source);
  ~StagedModel();
  StagedModel(const StagedModel&) = delete;
  StagedModel& operator=(const StagedModel&) = delete;

  // Throws if a model in `target` would replace the file `input`.
  static void refuse_to_replace(const std::filesystem::path& target,
                                const std::filesystem::path& input);

  // Where to write.
  const std::filesystem::path& folder() const { return folder_; }
  void commit() const;

 private:
  std::filesystem::path target_, folder_;
};

}  // namespace buna
