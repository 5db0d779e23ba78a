// What reading a folder, and writing safely in one, need.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace buna {

// The files at any depth, in the order of their paths, without the hidden ones and `left_out`'s.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder,
                                               const std::filesystem::path& left_out = {});

// The path in `folder` for something unfinished. Only a kill leaves it behind.
std::filesystem::path temporary_path(const std::filesystem::path& folder, std::string_view name);
bool is_temporary(const std::filesystem::path& path);
// Does nothing if there is no such folder. No other process may be writing there.
void remove_temporaries(const std::filesystem::path& folder);

// Waits until the names in `folder` would survive a power cut.
void sync_folder(const std::filesystem::path& folder);

}  // namespace buna
