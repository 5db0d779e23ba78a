// Kaldi's descriptors, such as `Append(a, Sum(b, IfDefined(Offset(Scale(0.5, c), -1))))`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/span.h"

namespace buna {

// A Term whose source has yet to be looked up.
struct NamedTerm {
  std::string source;
  int delay = 0;
  float scale = 1;
  bool if_defined = false;  // true for every delayed term

  bool operator==(const NamedTerm& other) const {
    return source == other.source && delay == other.delay && scale == other.scale &&
           if_defined == other.if_defined;
  }
};

// Sums side by side, as in InputSpec.
using NamedInput = std::vector<std::vector<NamedTerm>>;

// The value of `source` as it stands.
inline NamedInput plain_input(const std::string& source) { return {{NamedTerm{source}}}; }

// Takes Append, Sum, Scale, Offset and IfDefined, nested in any order. Given the names of the
// earlier layers of an xconfig, also takes `k` for the last of them at offset k, and `[-k]` for
// the kth from the end. Refuses whatever needs a time after the present or before the first step.
NamedInput parse_descriptor(std::string_view text, Span<const std::string> earlier_layers = {});

// In Kaldi's normal form.
std::string format_descriptor(const NamedInput& input);

}  // namespace buna
