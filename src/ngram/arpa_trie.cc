#include "ngram/arpa_trie.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <tuple>
#include <utility>

#include "ngram/arpa_reader.h"
#include "text/words/symbols.h"

namespace buna {

ArpaTrie::ArpaTrie(const FileName& name, WordTable* words) {
  ArpaReader arpa(name);
  read(arpa, words);
}

ArpaTrie::ArpaTrie(ArpaReader& arpa, WordTable* words) { read(arpa, words); }

void ArpaTrie::read(ArpaReader& arpa, WordTable* words) {
  const auto finish_order = [&] {
    sort_order();
    drop_repeats(arpa, *words);
    link_order();
  };
  Strays strays;
  std::vector<int32_t> ngram;
  for (size_t order = 1; arpa.next();) {
    for (; order < arpa.words().size(); ++order) finish_order();
    ngram.clear();
    for (const std::string_view word : arpa.words()) ngram.push_back(words->add(word));
    if (order == 1 || bos_ == kNoWord) note_symbol(arpa.words()[0], ngram[0]);
    if (entries_.size() + strays.size() + order >= std::numeric_limits<int32_t>::max()) {
      arpa.lines().fail("2^31 n-grams or more; prune the model or, for rescoring, use G.carpa");
    }
    const bool can_back_off = static_cast<int>(order) < arpa.order();
    Entry entry{ngram.back(), static_cast<float>(-M_LN10 * arpa.log10_prob()),
                can_back_off ? static_cast<float>(-M_LN10 * arpa.log10_backoff()) : 0, 0};
    if (const std::optional<int64_t> parent = find_parent(ngram)) {
      entry.link = static_cast<int32_t>(*parent);
      entries_.push_back(entry);
      continue;
    }
    strays[ngram] = entry;
    while (!find_parent(ngram)) {
      ngram.pop_back();
      strays.try_emplace(ngram, Entry{ngram.back(), NAN, 0, 0});
    }
  }
  finish_order();
  finish_order();
  if (eos_ == kNoWord) fail("{} has no </s>", arpa.lines().name());
  if (!strays.empty()) insert(strays);
}

// If a model has a symbol in both cases, the upper one is a word.
void ArpaTrie::note_symbol(std::string_view spelling, int32_t word) {
  const Symbol symbol = symbol_of(spelling);
  const auto note = [&](Symbol wanted, int32_t* id) {
    if (symbol != wanted) return;
    if (*id == kNoWord || spelling == kSymbolNames[static_cast<size_t>(symbol)].usual) *id = word;
  };
  note(Symbol::kBos, &bos_);
  note(Symbol::kEos, &eos_);
  note(Symbol::kUnknown, &unk_);
}

// Sorts the entries that were added since the last link_order().
void ArpaTrie::sort_order() {
  std::sort(entries_.begin() + sorted_, entries_.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.link, a.word) < std::tie(b.link, b.word);
  });
}

// Links their parents to them.
void ArpaTrie::link_order() {
  const auto size = static_cast<int32_t>(entries_.size());
  if (sorted_ == 0) num_unigrams_ = size;
  for (int32_t end = sorted_; linked_ < sorted_; ++linked_) {
    while (end < size && entries_[end].link == linked_) ++end;
    entries_[linked_].link = end;
  }
  sorted_ = size;
}

void ArpaTrie::drop_repeats(const ArpaReader& arpa, const WordTable& words) {
  const auto repeats = [&](const Entry& a, const Entry& b) {
    if (a.link != b.link || a.word != b.word) return false;
    if (a.cost == b.cost && a.backoff_cost == b.backoff_cost) return true;
    std::string spelling(words[a.word]);
    for (int64_t node = a.link; node != kRoot;) {
      spelling = fmt::format("{} {}", words[entries_[node].word], spelling);
      const auto parent = std::partition_point(entries_.begin(), entries_.begin() + linked_,
                                               [&](const Entry& e) { return e.link <= node; });
      node = node < num_unigrams_ ? kRoot : parent - entries_.begin();
    }
    fail("{} lists {} twice, with different numbers", arpa.lines().name(), in_quotes(spelling));
  };
  entries_.erase(std::unique(entries_.begin() + sorted_, entries_.end(), repeats), entries_.end());
}

// Builds the tree anew, an order at a time, from its own entries and the strays.
void ArpaTrie::insert(const Strays& strays) {
  const ArpaTrie old = std::move(*this);
  entries_.clear();
  num_unigrams_ = sorted_ = linked_ = 0;
  std::vector<std::pair<int64_t, int64_t>> parents{{kRoot, kRoot}}, children;  // old, new
  for (size_t order = 1; !parents.empty() || linked_ < sorted_; ++order) {
    for (const auto& [was, is] : parents) {
      for (int32_t child = old.children_begin(was); child < old.children_end(was); ++child) {
        entries_.push_back(old.entries_[child]);
        entries_.back().link = static_cast<int32_t>(is);
      }
    }
    for (auto [ngram, entry] : strays) {
      if (ngram.size() != order) continue;
      entry.link = static_cast<int32_t>(find_parent(ngram).value_or(kRoot));
      if (std::isnan(entry.cost)) {
        History history{kRoot};
        for (const int32_t word : ngram) entry.cost = static_cast<float>(advance(word, &history));
      }
      entries_.push_back(entry);
    }
    sort_order();
    link_order();
    for (const auto& [was, is] : parents) {
      for (int32_t child = old.children_begin(was); child < old.children_end(was); ++child) {
        if (!old.has_children(child)) continue;
        children.emplace_back(child, find(is, old.entries_[child].word).value_or(kRoot));
      }
    }
    parents = std::exchange(children, {});
  }
}

std::optional<int64_t> ArpaTrie::find_parent(const std::vector<int32_t>& ngram) const {
  std::optional<int64_t> node = kRoot;
  for (size_t i = 0; node && i + 1 < ngram.size(); ++i) node = find(*node, ngram[i]);
  return node;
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
