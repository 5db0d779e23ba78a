#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <set>
#include <string_view>
#include <vector>

#include "text/words/word_table.h"

namespace buna {

// Strings that are taken out of a text before it is split.
class AddedTokens {
 public:
  struct Part {
    std::string_view text;
    int32_t id;  // kNoWord for what lies between tokens
  };

  // With the id kNoWord, the string stays text, and no other token is found within it.
  void add(std::string_view text, int32_t id);
  // The leftmost token comes first, and then the longest. No part is empty.
  std::vector<Part> split(std::string_view text) const;

 private:
  WordTable texts_;
  std::vector<int32_t> ids_;
  std::set<size_t, std::greater<>> lengths_;
  std::bitset<256> first_bytes_;
};

}  // namespace buna
