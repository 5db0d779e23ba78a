#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/span.h"
#include "score/id_map.h"
#include "score/saved_state.h"
#include "score/scoring_model.h"

namespace buna {

// A history of words. They are numbered 0, 1, 2, ... as they are first named.
using HistoryId = int32_t;

// One thread's work with a model: a tree of histories, whose network states are computed only when
// a score needs them, and then many at a time.
class Scorer {
 public:
  // The model must outlive this object.
  explicit Scorer(const ScoringModel& model);
  Scorer(Scorer&&) noexcept;
  ~Scorer();

  const ScoringModel& model() const { return model_; }

  // The history `<s>` and any prompt, or what restart_from() kept.
  static constexpr HistoryId start() { return 0; }
  // Names a new history that is `<s>` alone.
  HistoryId fresh_start();
  // `history` followed by `word`. It costs a look-up in a hash table, and equal histories get one
  // id. A word outside [1, vocab_size) is an Error, here and in score().
  HistoryId successor(HistoryId history, int32_t word);
  // Its last two words, as far as they are after its last `<s>` and after start(). The rest are 0.
  struct Ending {
    int32_t last, second_last;
  };
  Ending ending(HistoryId history) const;
  // How many histories have been named.
  int32_t size() const { return static_cast<int32_t>(histories_.size()); }

  // out[i] is the natural-log score of words[i] after histories[i]. The histories that have not
  // been computed yet are advanced together, so ask for as much at once as you can. Throws Error if
  // a score is not finite.
  void score(Span<const HistoryId> histories, Span<const int32_t> words, Span<float> out);
  // Fills a row of vocab_size() values for each history: the natural-log probability of every word
  // after it, exact whether or not the model normalizes. That of <eps> is minus infinity. The
  // scores are divided by `temperature` before they are normalized.
  void distributions(Span<const HistoryId> histories, Span<float> out, float temperature = 1);
  // A row for each history, of the scores of all of `words`. It is quickest if they stay the same.
  Matrix score_each(Span<const HistoryId> histories, Span<const int32_t> words);
  // What score() subtracted after `history`: log Z, or 0 if the model does not normalize.
  float log_normalizer(HistoryId history) const {
    return histories_[history].log_normalizer.value_or(0);
  }

  // Frees the network states that are not needed to go on from `histories`. Every id and score
  // stays: a state that is wanted after all is computed again.
  void expect_only(Span<const HistoryId> histories);
  // Whether so many states have been added since then that it is worth its time.
  bool crowded() const;

  // Forgets every history, and keeps the memory. start() is `<s>` again.
  void clear();
  // The same, but `history` becomes start().
  void restart_from(HistoryId history);
  void restart_from(const SavedState& saved);

  // Computes `history` if it must.
  SavedState save(HistoryId history);
  // Names a new history, which needs no computing.
  HistoryId restore(const SavedState& saved);

 private:
  class Workspace;
  struct History {
    HistoryId parent = 0;
    int32_t word = 0;   // 0 if it cannot be computed from a parent
    int32_t state = 0;  // in the executor; 0 until it is needed
    std::optional<float> log_normalizer = std::nullopt;
  };

  void check(HistoryId history, int32_t word) const;
  void start_at(int32_t state);
  void advance(Span<const HistoryId> wanted);
  Span<const int32_t> states_of(Span<const HistoryId> histories);
  void normalize(Span<const HistoryId> wanted);

  const ScoringModel& model_;
  std::unique_ptr<Arithmetic> arithmetic_;
  std::unique_ptr<Workspace> workspace_;
  std::vector<History> histories_;
  IdMap successors_;
  std::vector<int32_t> pending_, states_;
};

}  // namespace buna
