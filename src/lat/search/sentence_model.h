#pragma once

#include <cstdint>

#include "lat/search/search_model.h"
#include "text/words/word_table.h"

namespace buna {

// The model that rescoring brings in, which goes from one utterance to the next.
class SentenceModel : public SearchModel {
 public:
  // Forgets all states, and starts at the beginning of a text.
  virtual void clear() = 0;
  // Forgets all states, and starts where a new sentence follows the sentence `labels`, or as
  // clear() does if the model takes no context.
  virtual void continue_after(Span<const int32_t> /*labels*/) { clear(); }
  // From now on, the labels beyond the table's are these; see Utterance::new_words.
  virtual void set_new_words(const WordTable& /*words*/) {}

  // Labels from this one on have no word in the model.
  virtual int32_t label_limit() const = 0;
  // Whether it scores the label without an unknown word.
  virtual bool knows(int32_t /*label*/) { return true; }
  // How much of the label's cost is other than its negated log-probability.
  virtual double surcharge(int32_t /*label*/) { return 0; }
};

}  // namespace buna
