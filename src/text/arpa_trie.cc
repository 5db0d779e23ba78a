#include "text/arpa_trie.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "base/log.h"
#include "text/arpa_reader.h"
#include "text/symbols.h"

namespace buna {

ArpaTrie::ArpaTrie(const FileName& name, WordTable* words) {
  ArpaReader arpa(name);
  int64_t orphans = 0;
  size_t order = 1;
  while (arpa.next()) {
    const Span<const std::string_view> ngram = arpa.words();
    if (ngram.size() != order) finish_order();
    order = ngram.size();
    std::optional<int64_t> parent = kRoot;
    for (size_t i = 0; parent && i + 1 < order; ++i) parent = find(*parent, words->find(ngram[i]));
    if (!parent) {
      ++orphans;
      continue;
    }
    const int32_t word = words->add(ngram.back());
    if (order == 1) note_symbol(ngram[0], word);
    const bool can_back_off = static_cast<int>(order) < arpa.order();
    if (entries_.size() == std::numeric_limits<int32_t>::max()) {
      arpa.lines().fail("2^31 n-grams or more; prune the model or, for rescoring, use G.carpa");
    }
    entries_.push_back({word, static_cast<float>(-M_LN10 * arpa.log10_prob()),
                        can_back_off ? static_cast<float>(-M_LN10 * arpa.log10_backoff()) : 0,
                        static_cast<int32_t>(*parent)});
  }
  finish_order();
  finish_order();
  if (eos_ == kNoWord) fail("{} has no </s>", arpa.lines().name());
  if (orphans > 0) {
    BUNA_WARN("Skipped {} n-grams of {} whose histories it lacks", orphans, arpa.lines().name());
  }
}

void ArpaTrie::note_symbol(std::string_view spelling, int32_t word) {
  const Symbol symbol = symbol_of(spelling);
  if (symbol == Symbol::kBos) bos_ = word;
  if (symbol == Symbol::kEos) eos_ = word;
  if (symbol == Symbol::kUnknown) unk_ = word;
}

// Sorts the entries that were added since the last call, and links their parents to them.
void ArpaTrie::finish_order() {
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

std::optional<int64_t> ArpaTrie::find(int64_t node, int32_t word) const {
  if (node >= linked_) return std::nullopt;
  const auto end = entries_.begin() + children_end(node);
  const auto entry = std::lower_bound(entries_.begin() + children_begin(node), end, word,
                                      [](const Entry& e, int32_t w) { return e.word < w; });
  if (entry == end || entry->word != word) return std::nullopt;
  return entry - entries_.begin();
}

ArpaTrie::History ArpaTrie::start() const {
  History history{kRoot};
  advance(bos_, &history);
  return history;
}

double ArpaTrie::advance(int32_t word, History* history) const {
  double total = 0;
  size_t found = 0;
  for (const int64_t node : *history) {
    const std::optional<int64_t> child = find(node, word);
    if (found == 0) total += child ? cost(*child) : backoff_cost(node);
    if (child) (*history)[found++] = *child;
  }
  history->resize(found);
  history->push_back(kRoot);
  return found > 0 ? total : std::numeric_limits<double>::infinity();
}

}  // namespace buna
