#include "rescore/lattices/ctm.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace buna {

std::string ctm_lines(const Utterance& utterance, const WordTable& labels, const Path& path,
                      const std::vector<double>& confidences, double frame_shift) {
  const int decimals = std::abs(std::remainder(frame_shift, 0.01)) < 1e-9 ? 2 : 3;
  std::string lines;
  double frames = 0;
  size_t word = 0;
  for (const Arc* arc : path) {
    if (arc->word != 0) {
      lines += fmt::format("{} 1 {:.{}f} {:.{}f} {} {:.4f}\n", utterance.key, frames * frame_shift,
                           decimals, arc->num_frames * frame_shift, decimals,
                           utterance.spelling(labels, arc->word), confidences[word++]);
    }
    frames += arc->num_frames;
  }
  if (word > 0 && frames == 0) {
    fail("utterance {} has no times, which --output=ctm needs; --output=jsonl has the confidences",
         utterance.key);
  }
  return lines;
}

bool has_timeless_word(const Path& path) {
  return std::any_of(path.begin(), path.end(),
                     [](const Arc* arc) { return arc->word != 0 && arc->num_frames == 0; });
}

}  // namespace buna
