#pragma once

#include <cstdint>

namespace buna {

// Sums over rescored best paths. Models and lattices that do not belong together still give
// results, and only these show that something is wrong.
struct MismatchEvidence {
  int64_t sentences = 0, words = 0, unknown_words = 0;
  // These stay 0 without an old LM. The graph cost is the input's.
  double graph_cost = 0, old_lm_cost = 0, rnnlm_cost = 0;

  MismatchEvidence& operator+=(const MismatchEvidence& other);
  // Logs the likely cause, if there is a sign of one.
  void warn() const;
  // Throws if there is such a sign and, on enough words, the RNNLM does worse than a blind guess
  // among `word_count`. That is what reading ids by the wrong word list looks like. So does a model
  // of another domain, so a list that the user chose is doubted only if the old LM objects too.
  void refuse_wrong_word_list(int32_t word_count, bool list_was_given) const;
};

}  // namespace buna
