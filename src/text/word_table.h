#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace buna {

constexpr int32_t kNoWord = -1;

// Numbers distinct strings 0, 1, 2, ... in the order they are added.
class WordTable {
 public:
  int32_t size() const { return static_cast<int32_t>(offsets_.size()) - 1; }
  // Valid until the next add().
  std::string_view operator[](int32_t id) const {
    return {letters_.data() + offsets_[id], offsets_[id + 1] - offsets_[id]};
  }
  // The word's id, or kNoWord.
  int32_t find(std::string_view word) const { return slots_[slot_of(word, hash_of(word))].id; }
  // The word's id, new or old.
  int32_t add(std::string_view word);

 private:
  struct Slot {
    uint32_t hash = 0;
    int32_t id = kNoWord;
  };

  static uint32_t hash_of(std::string_view word) { return std::hash<std::string_view>()(word); }
  // Where the word is, or the free slot where it would go.
  size_t slot_of(std::string_view word, uint32_t hash) const;
  void grow();

  std::string letters_;
  std::vector<size_t> offsets_{0};
  std::vector<Slot> slots_ = std::vector<Slot>(16);  // a power of two, at most half full
};

}  // namespace buna
