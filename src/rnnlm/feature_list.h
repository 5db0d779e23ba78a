#pragma once

#include <filesystem>
#include <vector>

#include "text/features.h"

namespace buna {

// The config/features.txt of a model directory whose feature embedding has `embedding_rows`. It
// refuses a list of another length.
std::vector<Feature> read_feature_list(const std::filesystem::path& directory, int embedding_rows);

}  // namespace buna
