#include "io/nearest_name.h"

#include <algorithm>

namespace buna {
namespace {

// A slip adds, drops or changes a letter, or swaps two.
size_t count_slips(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> slips(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& least = slips[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      least = std::min({slips[i - 1][j] + 1, slips[i][j - 1] + 1,
                        slips[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        least = std::min(least, slips[i - 2][j - 2] + 1);
      }
    }
  }
  return slips.back().back();
}

}  // namespace

std::string nearest_name(std::string_view typed, const std::vector<std::string>& known) {
  constexpr size_t kLongest = 64, kShortestPart = 3;
  if (typed.size() > kLongest) return "";
  std::string nearest;
  size_t least = SIZE_MAX;
  for (const std::string& name : known) {
    const size_t slips = count_slips(typed, name);
    const bool is_part = typed.size() >= kShortestPart && name.find(typed) != std::string::npos;
    if (slips >= least || !(is_part || slips <= (typed.size() + 1) / 3)) continue;
    least = slips;
    nearest = name;
  }
  return nearest;
}

}  // namespace buna
