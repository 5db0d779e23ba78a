// A model directory that is made from another.
#pragma once

#include <filesystem>

#include "io/files/staged_files.h"

namespace buna {

// Refuses a target that holds files of `source`.
StagedFiles stage_model(const std::filesystem::path& target, const std::filesystem::path& source);

// Throws if a model in `target` would replace the file `input`.
void refuse_to_replace(const std::filesystem::path& target, const std::filesystem::path& input);

}  // namespace buna
