// Word lattices as flat arrays. Costs are negated natural logs, unscaled.
#pragma once

#include <cstdint>
#include <vector>

#include "base/span.h"

namespace buna {

// The target of an arc that stands for its source's final weight. Such an arc has no word, and a
// state has at most one.
constexpr int32_t kEndState = -1;

struct Arc {
  int32_t from = 0, to = kEndState;
  int32_t word = 0;  // 0 is epsilon
  float graph = 0, acoustic = 0;
  // A range of Lattice::frames.
  int32_t first_frame = 0, num_frames = 0;
  // What each language model charges for the word, or for the end of the sentence. They are kept
  // apart so that weights can be chosen afterwards.
  float old_lm = 0, forward_lm = 0, backward_lm = 0;
  float boost = 0;  // negative where a favoured phrase ends

  bool is_final() const { return to == kEndState; }
};

// A lattice is *sorted* if it starts at state 0, every state lies on a complete path, and the arcs
// are in the order of their sources and lead to higher states.
struct Lattice {
  int32_t num_states = 0, start = 0;
  std::vector<Arc> arcs;
  std::vector<int32_t> frames;  // Kaldi's transition ids, one a frame

  Span<const int32_t> frames_of(const Arc& arc) const {
    return {frames.data() + arc.first_frame, static_cast<size_t>(arc.num_frames)};
  }
  // Adds frames to the end of `arc`, which must be the last one that got any.
  void append_frames(Span<const int32_t> more, Arc* arc);
};

// A value for each state of a lattice, and one for kEndState.
template <typename T>
class ByState {
 public:
  ByState(const Lattice& lattice, const T& value) : values_(lattice.num_states + 1, value) {}

  T& operator[](int32_t state) { return values_[state + 1]; }
  const T& operator[](int32_t state) const { return values_[state + 1]; }

 private:
  std::vector<T> values_;
};

// The arcs that leave each state, in their order in the lattice, which must outlive this.
class ArcIndex {
 public:
  explicit ArcIndex(const Lattice& lattice);

  Span<const Arc*> operator[](int32_t state) {
    return {arcs_.data() + offsets_[state], offsets_[state + 1] - offsets_[state]};
  }

 private:
  std::vector<size_t> offsets_;
  std::vector<const Arc*> arcs_;
};

// How an arc's costs add up to one.
struct CostScales {
  float acoustic = 1, word_penalty = 0;
  float old_lm = 0, forward_lm = 0, backward_lm = 0, boost = 0;

  // All but the acoustic part.
  double graph_cost(const Arc& arc) const {
    return double{arc.graph} + (arc.word != 0 ? word_penalty : 0) + old_lm * arc.old_lm +
           forward_lm * arc.forward_lm + backward_lm * arc.backward_lm + boost * arc.boost;
  }
  double cost(const Arc& arc) const { return graph_cost(arc) + double{acoustic} * arc.acoustic; }
};

// Makes `lattice` sorted, dropping the states that lie on no complete path; none may be left.
// Returns false, and changes nothing, if a complete path can run through a cycle.
[[nodiscard]] bool trim_and_sort(Lattice* lattice);

// Moves the language models' costs, the boosts and the word penalty into the graph costs.
void fold_costs(const CostScales& scales, Lattice* lattice);

// The cost of the best way from each state of a sorted lattice to the end.
ByState<double> costs_to_end(const Lattice& lattice, const CostScales& scales);

// Turns a sorted lattice's paths around; the result is sorted. Each arc keeps its frames as they
// are, so that reversing twice gives the same paths.
Lattice reversed(Lattice lattice);

// Numbers the states that the start and the arcs name from 0, in their order, and sets num_states.
// Memory then follows the number of arcs, whatever numbers the input gave to its states.
void close_state_gaps(Lattice* lattice);

// Joins each run of arcs that has no branch and at most one word into one arc. The states within
// are left without arcs. Of the costs, only the graph and acoustic ones are kept.
Lattice merge_chains(const Lattice& lattice);

}  // namespace buna
