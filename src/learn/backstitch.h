// Backstitch (Wang and others, 2017) takes a small step against the gradient, then a larger one
// along the gradient found there.
#pragma once

namespace buna {

enum class Stitch { kNone, kBack, kForward };

// How one pass's update differs from a plain one.
struct StitchScales {
  float change = 1;
  float limit = 1;  // of max-change
  float decay = 1;  // chosen so that the two passes together decay as one plain step does
};

inline StitchScales stitch_scales(Stitch stitch, float backstitch_scale) {
  const float forward = 1 + backstitch_scale;
  switch (stitch) {
    case Stitch::kBack:
      return {-backstitch_scale, backstitch_scale, 0};
    case Stitch::kForward:
      return {forward, forward, 1 / forward};
    default:
      return {};
  }
}

}  // namespace buna
