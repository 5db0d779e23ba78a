#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/random.h"

namespace buna {

// A flat hash table from keys to ids, which are not negative.
class IdMap {
 public:
  IdMap() { clear(); }

  // The key's id. A new key gets `fresh`.
  int32_t find_or_add(uint64_t key, int32_t fresh) {
    Entry& entry = place_of(key);
    if (entry.id >= 0) return entry.id;
    entry = {key, fresh};
    if (2 * ++size_ > entries_.size()) {
      for (const Entry& old : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
        if (old.id >= 0) place_of(old.key) = old;
      }
    }
    return fresh;
  }

  // Leaves room for as many keys as there were, so that it takes time in proportion to them.
  void clear() {
    size_t room = 64;
    while (room < 2 * size_) room *= 2;
    entries_.assign(room, {});
    size_ = 0;
  }

 private:
  struct Entry {
    uint64_t key = 0;
    int32_t id = -1;
  };

  Entry& place_of(uint64_t key) {
    for (uint64_t at = mix(key, 0);; ++at) {
      Entry& entry = entries_[at & (entries_.size() - 1)];
      if (entry.id < 0 || entry.key == key) return entry;
    }
  }

  std::vector<Entry> entries_;  // a power of two, at most half full
  size_t size_ = 0;
};

}  // namespace buna
