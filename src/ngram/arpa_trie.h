#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "io/file_name.h"
#include "text/words/word_table.h"

namespace buna {

class ArpaReader;

// An ARPA model as a tree of n-grams, oldest word first. They lie in one array, sorted by order,
// history and word, at 16 bytes each. Costs are negated natural logs. A history that the
// file does not list gets a node, with the cost that backing off gives it.
class ArpaTrie {
 public:
  // The node of the empty history.
  static constexpr int64_t kRoot = -1;

  // Its words get their ids from `words`, to which new ones are added.
  ArpaTrie(const FileName& name, WordTable* words);
  ArpaTrie(ArpaReader& arpa, WordTable* words);

  // Only eos() is never kNoWord.
  int32_t bos() const { return bos_; }
  int32_t eos() const { return eos_; }
  int32_t unk() const { return unk_; }

  // The node of the n-gram that `word` makes with `node`.
  std::optional<int64_t> find(int64_t node, int32_t word) const;
  float cost(int64_t node) const { return entries_[node].cost; }
  float backoff_cost(int64_t node) const { return node == kRoot ? 0 : entries_[node].backoff_cost; }
  bool has_children(int64_t node) const { return children_begin(node) != children_end(node); }

  // The nodes of a history's suffixes, longest first.
  using History = std::vector<int64_t>;
  History start() const;
  // Adds `word` to `history` and returns its cost, which is infinite if the model lacks the word.
  double advance(int32_t word, History* history) const;

 private:
  struct Entry {
    int32_t word;
    float cost, backoff_cost;
    // The parent, until the next order is finished; then where the children end.
    int32_t link;
  };

  // N-grams that have no parent yet, and the histories that they need, whose cost is NaN.
  using Strays = std::map<std::vector<int32_t>, Entry>;

  void read(ArpaReader& arpa, WordTable* words);
  void note_symbol(std::string_view spelling, int32_t word);
  void sort_order();
  void link_order();
  void drop_repeats(const ArpaReader& arpa, const WordTable& words);
  void insert(const Strays& strays);
  std::optional<int64_t> find_parent(const std::vector<int32_t>& ngram) const;
  int32_t children_begin(int64_t node) const { return node == kRoot ? 0 : children_end(node - 1); }
  int32_t children_end(int64_t node) const {
    return node == kRoot ? num_unigrams_ : entries_[node].link;
  }

  std::vector<Entry> entries_;
  int32_t num_unigrams_ = 0;
  int32_t sorted_ = 0, linked_ = 0;  // how many entries are
  int32_t bos_ = kNoWord, eos_ = kNoWord, unk_ = kNoWord;
};

}  // namespace buna
