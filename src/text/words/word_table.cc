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

// One thread makes the index, while the others go on searching.
int32_t WordTable::find_sorted(std::string_view word) const {
  constexpr int32_t kWordsForASearch = 16;
  std::vector<Slot>& slots = index_->slots;
  if (index_->is_made) return slots[slot_of(slots, word, hash_of(word))].id;
  if (index_->searches++ == size() / kWordsForASearch) {
    size_t room = 16;
    while (room < size_t{2} * size()) room *= 2;
    slots.resize(room);
    for (int32_t id = 0; id < size(); ++id) {
      const uint32_t hash = hash_of((*this)[id]);
      slots[slot_of(slots, (*this)[id], hash)] = {hash, id};
    }
    index_->is_made = true;
  }
  return sorted_->find(word);
}

size_t WordTable::slot_of(const std::vector<Slot>& slots, std::string_view word,
                          uint32_t hash) const {
  const size_t mask = slots.size() - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot& slot = slots[at];
    if (slot.id == kNoWord || (slot.hash == hash && (*this)[slot.id] == word)) return at;
  }
}

int32_t WordTable::add(std::string_view word) {
  BUNA_ASSERT(!sorted_);
  const uint32_t hash = hash_of(word);
  Slot& slot = slots_[slot_of(slots_, word, hash)];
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
    if (slot.id != kNoWord) slots_[slot_of(slots_, (*this)[slot.id], slot.hash)] = slot;
  }
}

}  // namespace buna
