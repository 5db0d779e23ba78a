#include "text/word_table.h"

#include <limits>
#include <utility>

#include "base/error.h"

namespace buna {

size_t WordTable::slot_of(std::string_view word, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot& slot = slots_[at];
    if (slot.id == kNoWord || (slot.hash == hash && (*this)[slot.id] == word)) return at;
  }
}

int32_t WordTable::add(std::string_view word) {
  const uint32_t hash = hash_of(word);
  Slot& slot = slots_[slot_of(word, hash)];
  if (slot.id != kNoWord) return slot.id;
  const int32_t id = size();
  if (id == std::numeric_limits<int32_t>::max()) fail("there are too many different words");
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
