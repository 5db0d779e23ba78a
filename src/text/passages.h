// Running text, as training and evaluation take it: neighbouring sentences are joined into one,
// with the end symbol between them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "text/sentences.h"

namespace buna {

// The rising numbers of the sentences that do not follow the one before.
struct DocumentStarts {
  std::vector<int64_t> numbers;

  void add(int64_t sentence) {
    if (numbers.empty() || numbers.back() < sentence) numbers.push_back(sentence);
  }
  bool has(int64_t sentence) const {
    return std::binary_search(numbers.begin(), numbers.end(), sentence);
  }
};

// Joins `sentence` to the last passage if that then has at most `most_tokens`. Otherwise it begins
// one, and false is returned.
inline bool add_to_passage(Span<const int32_t> sentence, int32_t eos, int64_t most_tokens,
                           Sentences* passages) {
  const bool fits =
      !passages->empty() &&
      static_cast<int64_t>((*passages)[passages->size() - 1].size() + sentence.size()) + 2 <=
          most_tokens;
  if (fits) {
    passages->offsets.pop_back();
    passages->ids.push_back(eos);
  }
  passages->add(sentence);
  return fits;
}

}  // namespace buna
