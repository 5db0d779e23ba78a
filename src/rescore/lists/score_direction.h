#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "rescore/lists/hypothesis_list.h"

namespace buna {

class Options;

// The option --scores, and the evidence that it is needed.
class ScoreDirection {
 public:
  void add_to(Options& options);
  void finish(const Options& options) const;
  bool are_costs() const { return given_ == "costs"; }

  // Unless the option says otherwise.
  void assume_costs() {
    if (given_.empty()) given_ = "costs";
  }
  // Makes higher scores the better ones, and notes how the list runs: true if as costs do.
  bool orient(HypothesisList* list);
  // Without the option, it is an Error if the scores are positive and rise down nearly every list.
  // With `more_to_come`, only if chance could hardly have put them in that order.
  void refuse_costs(std::string_view input, bool more_to_come) const;

 private:
  std::string given_;
  int64_t lists_ = 0, rising_lists_ = 0, rises_ = 0;
};

}  // namespace buna
