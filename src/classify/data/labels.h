#pragma once

#include <optional>
#include <string>
#include <vector>

#include "classify/data/dataset.h"
#include "io/line_reader.h"

namespace buna {

// The samples' classes. The first sample decides whether optional ones are there.
class Labels {
 public:
  explicit Labels(Targets targets);

  // Whether samples have labels, given whether this one seems to.
  bool expected(bool present);
  // For the sample on this line. An empty field is a label left out.
  void add(const LineReader& lines, std::string_view field);
  void add(int32_t label, const std::string& place);

  const TargetShape& shape() const { return shape_; }
  std::vector<int32_t>& values() { return values_; }

 private:
  std::optional<bool> expected_;
  TargetShape shape_;
  std::vector<int32_t> values_;
};

}  // namespace buna
