// What safe writing needs of a folder.
#pragma once

#include <filesystem>
#include <string_view>

namespace buna {

// The path in `folder` for something unfinished. Only a kill leaves it behind.
std::filesystem::path temporary_path(const std::filesystem::path& folder, std::string_view name);
bool is_temporary(const std::filesystem::path& path);
// Does nothing if there is no such folder. No other process may be writing there.
void remove_temporaries(const std::filesystem::path& folder);

// Waits until the names in `folder` would survive a power cut.
void sync_folder(const std::filesystem::path& folder);

}  // namespace buna
