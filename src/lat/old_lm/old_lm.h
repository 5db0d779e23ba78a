// The n-gram model that a recogniser decoded with. Backoff is exact: it is taken only where the
// longer n-gram is missing.
#pragma once

#include <memory>
#include <string>

#include "io/file_name.h"
#include "lat/search/search_model.h"
#include "text/word_table.h"

namespace buna {

// Of any one cost in a lattice or an old LM, either way, so that no sum along a path overflows.
constexpr float kLargestCost = 1e32F;

// Thrown by a search of an OldLm that gives a word, or kEndOfSentence, no probability.
struct MissingWord {
  int32_t word;
};

// Constant, so threads share it.
class OldLm {
 public:
  virtual ~OldLm() = default;

  // For one search. This object must outlive the result.
  virtual std::unique_ptr<SearchModel> begin_search() const = 0;
  // The label of </s>, or kNoWord if the model does not say.
  virtual int32_t end_label() const { return kNoWord; }
};

// Kaldi's G.fst, projected or not.
std::unique_ptr<OldLm> read_grammar_fst(const FileName& name);

// Kaldi's G.carpa. Words that it lacks are scored as its unknown word, if it has one.
std::unique_ptr<OldLm> read_const_arpa(const FileName& name);

// An ARPA file. Its words get their ids from `labels`, to which new ones are added.
std::unique_ptr<OldLm> read_arpa(const FileName& name, WordTable* labels);

// Any of the three, plain or compressed, told apart by its first bytes. A pipe can be read only
// once, and is taken for ARPA. A G.carpa whose </s> is not that of `labels` is refused.
std::unique_ptr<OldLm> read_old_lm(const std::string& path, WordTable* labels);

}  // namespace buna
