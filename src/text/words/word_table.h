#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/shared_array.h"

namespace buna {

constexpr int32_t kNoWord = -1;

// A finished table in a form that a mapped file can hold, and that is ready without being read.
// It is checked only where it is used.
struct SortedWords {
  SharedArray<uint8_t> letters;
  SharedArray<int64_t> offsets;  // of each word in `letters`, and of the end
  SharedArray<int32_t> order;    // the ids, by their words' bytes

  std::string_view word(int32_t id) const;
  int32_t find(std::string_view wanted) const;
};

// Numbers distinct strings 0, 1, 2, ... in the order they are added.
class WordTable {
 public:
  WordTable() = default;
  // Such a table takes no more words.
  explicit WordTable(SortedWords words)
      : sorted_(std::make_shared<SortedWords>(std::move(words))),
        index_(std::make_shared<LateIndex>()) {}
  SortedWords sorted() const;

  int32_t size() const {
    return static_cast<int32_t>(sorted_ ? sorted_->order.size() : offsets_.size() - 1);
  }
  // Valid until the next add().
  std::string_view operator[](int32_t id) const {
    if (sorted_) return sorted_->word(id);
    return {letters_.data() + offsets_[id], offsets_[id + 1] - offsets_[id]};
  }
  // The word's id, or kNoWord.
  int32_t find(std::string_view word) const {
    return sorted_ ? find_sorted(word) : slots_[slot_of(slots_, word, hash_of(word))].id;
  }
  // The word's id, new or old.
  int32_t add(std::string_view word);

 private:
  struct Slot {
    uint32_t hash = 0;
    int32_t id = kNoWord;
  };

  // A hash table of sorted words, made once searching them has cost about as much as making it.
  struct LateIndex {
    std::atomic<int32_t> searches{0};
    std::atomic<bool> is_made{false};
    std::vector<Slot> slots;
  };

  int32_t find_sorted(std::string_view word) const;
  static uint32_t hash_of(std::string_view word) { return std::hash<std::string_view>()(word); }
  // Where the word is, or the free slot where it would go.
  size_t slot_of(const std::vector<Slot>& slots, std::string_view word, uint32_t hash) const;
  void grow();

  std::shared_ptr<const SortedWords> sorted_;  // if given, in place of the rest
  std::shared_ptr<LateIndex> index_;
  std::string letters_;
  std::vector<size_t> offsets_{0};
  std::vector<Slot> slots_ = std::vector<Slot>(16);  // a power of two, at most half full
};

}  // namespace buna
