// The n-gram model that a recogniser decoded with. Backoff is exact: it is taken only where the
// longer n-gram is missing.
#pragma once

#include <memory>
#include <string>

#include "io/input.h"
#include "lat/search/search_model.h"
#include "text/words/word_table.h"

namespace buna {

// Of any one cost in a lattice or an old LM, either way, so that no sum along a path overflows.
constexpr float kLargestCost = 1e32F;

// ARPA files write a probability of 0 as 10^-99.
constexpr float kCostOfNever = 227;

// The labels of <s>, </s> and the unknown word, where they are known.
struct SpecialLabels {
  int32_t bos = kNoWord, eos = kNoWord, unk = kNoWord;
};

// A word that the model lacks is scored as its unknown word. If it has none, or gives that no
// probability, the cost is infinite. Constant, so threads share it.
class OldLm {
 public:
  virtual ~OldLm() = default;

  // For one search. This object must outlive the result.
  virtual std::unique_ptr<SearchModel> begin_search() const = 0;
  // The label of </s>, or kNoWord if the model does not say.
  virtual int32_t end_label() const { return kNoWord; }
};

// Kaldi's G.fst: projected on either side or not, and with arcs for <s> and </s> or not. With
// `labels`, a file's own symbol table is matched to them by spelling, which may add some; a file
// that has none is refused if it has labels beyond them.
std::unique_ptr<OldLm> read_grammar_fst(Input& input, const SpecialLabels& special,
                                        WordTable* labels = nullptr);

// Kaldi's G.carpa. `unk` serves if the file names no unknown word.
std::unique_ptr<OldLm> read_const_arpa(Input& input, int32_t unk = kNoWord);

// An ARPA file. Its words get their ids from `labels`, to which new ones are added.
std::unique_ptr<OldLm> read_arpa(Input input, WordTable* labels);

// Any of the three, told apart by its first bytes. A G.carpa whose </s> is not that of `labels` is
// refused.
std::unique_ptr<OldLm> read_old_lm(const std::string& path, WordTable* labels);

}  // namespace buna
