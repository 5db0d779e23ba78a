#include <utility>

#include "lat/old_lm/ngram_trie.h"
#include "ngram/arpa_reader.h"
#include "ngram/arpa_trie.h"

namespace buna {
namespace {

class ArpaLm final : public NgramTrie {
 public:
  ArpaLm(ArpaReader& arpa, WordTable* labels) : trie_(arpa, labels) {
    special_words() = {trie_.bos(), trie_.eos(), trie_.unk()};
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

std::unique_ptr<OldLm> read_arpa(Input input, WordTable* labels) {
  // Its costs only undo what the recogniser added, whatever they are.
  ArpaReader arpa(std::move(input), ArpaReader::Scores::kAny);
  return std::make_unique<ArpaLm>(arpa, labels);
}

}  // namespace buna
