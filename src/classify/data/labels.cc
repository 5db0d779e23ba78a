#include "classify/data/labels.h"

#include <limits>

namespace buna {

Labels::Labels(Targets targets) {
  if (targets == Targets::kRequired) expected_ = true;
}

bool Labels::expected(bool present) {
  if (!expected_) expected_ = present;
  return *expected_;
}

void Labels::add(const LineReader& lines, std::string_view field) {
  if (!expected(!field.empty())) {
    if (!field.empty()) lines.fail("this sample has a label, but the first has none");
    return;
  }
  if (field.empty()) lines.fail("the label is missing");
  constexpr std::string_view kWhat = "a label (a class number from 0)";
  const int32_t label = lines.number<int32_t>(field, kWhat);
  if (label < 0 || label == std::numeric_limits<int32_t>::max()) {
    lines.fail("expected {}, found {}", kWhat, in_quotes(field));
  }
  add(label, label < shape_.dim ? std::string() : lines.where());
}

void Labels::add(int32_t label, const std::string& place) {
  values_.push_back(label);
  if (label >= shape_.dim) shape_ = {TargetShape::Kind::kLabels, label + 1, place};
}

}  // namespace buna
