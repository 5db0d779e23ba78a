#include "lat/old_lm/ngram_trie.h"
#include "text/arpa_trie.h"

namespace buna {
namespace {

class ArpaLm final : public NgramTrie {
 public:
  ArpaLm(const FileName& name, WordTable* labels) : trie_(name, labels) {
    special_words() = {trie_.bos(), trie_.eos(), kNoWord};
  }

 private:
  static_assert(kRoot == ArpaTrie::kRoot);

  std::optional<Ngram> child(int64_t node, int32_t word) const override {
    const std::optional<int64_t> found = trie_.find(node, word);
    if (!found) return std::nullopt;
    const float backoff_cost = trie_.backoff_cost(*found);
    const bool matters = backoff_cost != 0 || trie_.has_children(*found);
    return Ngram{trie_.cost(*found), backoff_cost, matters ? *found : kLeaf, matters};
  }

  ArpaTrie trie_;
};

}  // namespace

std::unique_ptr<OldLm> read_arpa(const FileName& name, WordTable* labels) {
  return std::make_unique<ArpaLm>(name, labels);
}

}  // namespace buna
