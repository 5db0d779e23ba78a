#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/span.h"

namespace buna {

// Sentences as word ids, without <s> and </s>. Sentence i is ids[offsets[i]] to
// ids[offsets[i + 1] - 1].
struct Sentences {
  std::vector<int32_t> ids;
  std::vector<int64_t> offsets{0};

  int64_t size() const { return static_cast<int64_t>(offsets.size()) - 1; }
  bool empty() const { return size() == 0; }
  // The words, and one end for each sentence.
  int64_t tokens() const { return static_cast<int64_t>(ids.size()) + size(); }
  Span<const int32_t> operator[](int64_t i) const {
    return {ids.data() + offsets[i], static_cast<size_t>(offsets[i + 1] - offsets[i])};
  }

  // Makes a sentence of the ids pushed since the last one.
  void end_sentence() { offsets.push_back(static_cast<int64_t>(ids.size())); }
  void add(Span<const int32_t> sentence) {
    ids.insert(ids.end(), sentence.begin(), sentence.end());
    end_sentence();
  }
  // Reverses the words of each sentence.
  void reverse() {
    for (int64_t i = 0; i < size(); ++i) {
      std::reverse(ids.begin() + offsets[i], ids.begin() + offsets[i + 1]);
    }
  }
  void clear() {
    ids.clear();
    offsets.assign(1, 0);
  }
};

}  // namespace buna
