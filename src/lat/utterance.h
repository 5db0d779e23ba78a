#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lat/lattice.h"
#include "text/words/symbols.h"
#include "text/words/word_table.h"

namespace buna {

// False for the marks, such as <s>, that files may have among an utterance's words.
inline bool is_spoken(std::string_view word) {
  const Symbol symbol = symbol_of(word);
  return symbol == Symbol::kNone || symbol == Symbol::kUnknown;
}

struct Utterance {
  std::string key;
  Lattice lattice;
  // Whether the graph costs hold the old language model's.
  bool has_lm_costs = true;
  // Words that were spelt out in the input and are not in the table of labels. Their labels follow
  // the table's, which so stays constant while threads use it.
  WordTable new_words{};
  // The labels of the recogniser's own choice, if the input says which that was.
  std::optional<std::vector<int32_t>> first_choice{};
  std::optional<double> share_read{};  // of the input, with this utterance

  int32_t add_label(const WordTable& labels, std::string_view word) {
    const int32_t label = labels.find(word);
    return label != kNoWord ? label : labels.size() + new_words.add(word);
  }
  std::string_view spelling(const WordTable& labels, int32_t label) const {
    return label < labels.size() ? labels[label] : new_words[label - labels.size()];
  }
};

}  // namespace buna
