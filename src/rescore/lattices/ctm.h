#pragma once

#include <string>
#include <vector>

#include "lat/paths.h"
#include "lat/utterance.h"

namespace buna {

// A line `key 1 start duration word confidence` for each word of a path, with the seconds of its
// arc's frames. A path that has words and no frames is an Error.
std::string ctm_lines(const Utterance& utterance, const WordTable& labels, const Path& path,
                      const std::vector<double>& confidences, double frame_shift);

// Whether a word of the path lasts no time, which shows that arcs and frames are out of step.
bool has_timeless_word(const Path& path);

}  // namespace buna
