#include "text/words/word_table.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace buna {

std::string_view SortedWords::word(int32_t id) const {
  if (id < 0 || static_cast<size_t>(id) >= order.size() || offsets[id] < 0 ||
      offsets[id] > offsets[id + 1] || static_cast<size_t>(offsets[id + 1]) > letters.size()) {
    fail("the stored vocabulary is damaged at word {}", id);
  }
  return {reinterpret_cast<const char*>(letters.data()) + offsets[id],
          static_cast<size_t>(offsets[id + 1] - offsets[id])};
}

int32_t SortedWords::find(std::string_view wanted) const {
  const int32_t* found = std::partition_point(order.begin(), order.end(),
                                              [&](int32_t id) { return word(id) < wanted; });
  return found != order.end() && word(*found) == wanted ? *found : kNoWord;
}

SortedWords WordTable::sorted() const {
  if (sorted_) return *sorted_;
  std::vector<int32_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int32_t a, int32_t b) { return (*this)[a] < (*this)[b]; });
  return {SharedArray(std::vector<uint8_t>(letters_.begin(), letters_.end())),
          SharedArray(std::vector<int64_t>(offsets_.begin(), offsets_.end())),
          SharedArray(std::move(order))};
}

size_t WordTable::slot_of(std::string_view word, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot& slot = slots_[at];
    if (slot.id == kNoWord || (slot.hash == hash && (*this)[slot.id] == word)) return at;
  }
}

int32_t WordTable::add(std::string_view word) {
  BUNA_ASSERT(!sorted_);
  const uint32_t hash = hash_of(word);
  Slot& slot = slots_[slot_of(word, hash)];
  if (slot.id != kNoWord) return slot.id;
  const int32_t id = size();
  if (id == std::numeric_limits<int32_t>::max()) fail("there are 2^31 different words or more");
  slot = {hash, id};
  letters_ += word;
  offsets_.push_back(letters_.size());
  if (2 * offsets_.size() > slots_.size()) grow();
  return id;
}

void WordTable::grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.id != kNoWord) slots_[slot_of((*this)[slot.id], slot.hash)] = slot;
  }
}

}  // namespace buna
