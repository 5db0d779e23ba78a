// How much memory the process may use. Linux grants more than that, and kills the process without a
// word when it touches the pages, so large allocations ask here first.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace buna {

// The lowest memory limit of the process's control group and those above it, as a container or a
// scheduler sets it. `root` holds proc/ and sys/.
std::optional<int64_t> control_group_limit(const std::string& root = "/");

// `out of memory`, what more was needed if that is known, and the tightest limit with its source.
std::string out_of_memory_message(std::optional<int64_t> needed = std::nullopt);

// Throws Error with that message if `bytes` more cannot fit in the machine or the control group.
// The process is taken to hold what is resident, or `held` if that is more.
void require_memory(int64_t bytes, int64_t held = 0);

}  // namespace buna
