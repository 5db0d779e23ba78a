#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <vector>

#include "base/log.h"
#include "lat/old_lm/ngram_trie.h"
#include "text/arpa_reader.h"
#include "text/symbols.h"

namespace buna {
namespace {

// One array of n-grams, sorted by order, history and word, at 16 bytes each.
class ArpaTrie final : public NgramTrie {
 public:
  ArpaTrie(const FileName& name, WordTable* labels) {
    ArpaReader arpa(name);
    int64_t orphans = 0;
    size_t order = 1;
    while (arpa.next()) {
      const Span<const std::string_view> words = arpa.words();
      if (words.size() != order) finish_order();
      order = words.size();
      const std::optional<int64_t> parent = find_history(words, *labels);
      if (!parent) {
        ++orphans;
        continue;
      }
      const int32_t word = labels->add(words.back());
      if (order == 1 && symbol_of(words[0]) == Symbol::kBos) special_words().bos = word;
      if (order == 1 && symbol_of(words[0]) == Symbol::kEos) special_words().eos = word;
      const bool can_back_off = static_cast<int>(order) < arpa.order();
      if (entries_.size() == std::numeric_limits<int32_t>::max()) {
        arpa.lines().fail("too many n-grams; use G.carpa");
      }
      entries_.push_back({word, static_cast<float>(-M_LN10 * arpa.log10_prob()),
                          can_back_off ? static_cast<float>(-M_LN10 * arpa.log10_backoff()) : 0,
                          static_cast<int32_t>(*parent)});
    }
    finish_order();
    finish_order();
    if (special_words().eos == kNoWord) fail("{} has no </s>", arpa.lines().name());
    if (orphans > 0) {
      BUNA_WARN("Skipped {} n-grams of {} whose histories it lacks", orphans, arpa.lines().name());
    }
  }

 private:
  struct Entry {
    int32_t word;
    float cost, backoff_cost;
    // The parent, until the next order is finished; then where the children end.
    int32_t link;
  };

  // Sorts the entries that were added since the last call, and links their parents to them.
  void finish_order() {
    const auto size = static_cast<int32_t>(entries_.size());
    std::sort(entries_.begin() + sorted_, entries_.end(), [](const Entry& a, const Entry& b) {
      return std::tie(a.link, a.word) < std::tie(b.link, b.word);
    });
    if (sorted_ == 0) num_unigrams_ = size;
    for (int32_t end = sorted_; linked_ < sorted_; ++linked_) {
      while (end < size && entries_[end].link == linked_) ++end;
      entries_[linked_].link = end;
    }
    sorted_ = size;
  }

  std::optional<int64_t> find_history(Span<const std::string_view> words, const WordTable& labels) {
    std::optional<int64_t> node = kRoot;
    for (size_t i = 0; node && i + 1 < words.size(); ++i) node = find(*node, labels.find(words[i]));
    return node;
  }

  int32_t children_begin(int64_t node) const { return node == kRoot ? 0 : children_end(node - 1); }
  int32_t children_end(int64_t node) const {
    return node == kRoot ? num_unigrams_ : entries_[node].link;
  }

  std::optional<int64_t> find(int64_t node, int32_t word) const {
    if (node >= linked_) return std::nullopt;
    const auto end = entries_.begin() + children_end(node);
    const auto entry = std::lower_bound(entries_.begin() + children_begin(node), end, word,
                                        [](const Entry& e, int32_t w) { return e.word < w; });
    if (entry == end || entry->word != word) return std::nullopt;
    return entry - entries_.begin();
  }

  std::optional<Ngram> child(int64_t node, int32_t word) const override {
    const std::optional<int64_t> found = find(node, word);
    if (!found) return std::nullopt;
    const Entry& entry = entries_[*found];
    const bool matters = entry.backoff_cost != 0 || children_begin(*found) != children_end(*found);
    return Ngram{entry.cost, entry.backoff_cost, matters ? *found : kLeaf, matters};
  }

  std::vector<Entry> entries_;
  int32_t num_unigrams_ = 0;
  int32_t sorted_ = 0, linked_ = 0;  // how many entries are
};

}  // namespace

std::unique_ptr<OldLm> read_arpa(const FileName& name, WordTable* labels) {
  return std::make_unique<ArpaTrie>(name, labels);
}

}  // namespace buna
