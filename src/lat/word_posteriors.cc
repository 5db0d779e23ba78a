#include "lat/word_posteriors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

namespace buna {
namespace {

// A state is aligned only with so many places, around the one that suits it best.
constexpr int kBandWidth = 24;
// A little more than a substitution, so that ties go to that.
constexpr float kGapCost = 1.001F;

// A value for each of some neighbouring places. Place q comes after q of the words.
using Band = std::array<float, kBandWidth>;
enum class Move : uint8_t { kTakesPlace, kKeepsPlace, kSkipsPlace };

class LatticeAligner {
 public:
  LatticeAligner(const Lattice& lattice, const CostScales& scales, double temperature,
                 Span<const int32_t> words)
      : words_(words),
        last_place_(static_cast<int>(words.size())),
        width_(std::min(kBandWidth, last_place_ + 1)),
        states_(lattice, {}) {
    ByState<double> forward(lattice, -HUGE_VAL);
    forward[lattice.start] = 0;
    const auto through = [&](const Arc& arc) {
      return forward[arc.from] - scales.cost(arc) / temperature;
    };
    for (const Arc& arc : lattice.arcs) {
      const auto [low, high] = std::minmax({forward[arc.to], through(arc)});
      forward[arc.to] = high + std::log1p(std::exp(low - high));
    }
    for (const Arc& arc : lattice.arcs) {
      states_[arc.to].entries.push_back(
          {&arc, static_cast<float>(std::exp(through(arc) - forward[arc.to]))});
    }
    for (int i = 0; i < width_; ++i)
      states_[lattice.start].errors[i] = kGapCost * static_cast<float>(i);
    for (int32_t state = 1; state < lattice.num_states; ++state) count_errors(state);
    count_errors(kEndState);
  }

  std::vector<double> posteriors(int32_t num_states) {
    std::vector<double> sums(words_.size());
    states_[kEndState].mass[width_ - 1] = 1;
    hand_back(kEndState, &sums);
    for (int32_t state = num_states - 1; state > 0; --state) hand_back(state, &sums);
    for (double& sum : sums) sum = std::min(sum, 1.0);
    return sums;
  }

 private:
  struct Entry {
    const Arc* arc;
    float share;  // of the probability of reaching its target
  };
  struct State {
    std::vector<Entry> entries;
    int first_place = 0;
    Band errors{};  // expected of the paths to here, against the words before each place
    Band mass{};    // of the paths that are aligned so
  };

  int nearest_index(const State& state, int place) const {
    return std::clamp(place - state.first_place, 0, width_ - 1);
  }

  float errors_at(const State& state, int place) const {
    const int index = nearest_index(state, place);
    return state.errors[index] +
           kGapCost * static_cast<float>(std::abs(state.first_place + index - place));
  }

  // The fewest errors after `arc` at each place of its target, and the last move that gives them.
  Band align(const Arc& arc, std::array<Move, kBandWidth>* moves) const {
    const State& from = states_[arc.from];
    Band errors{};
    for (int i = 0, place = states_[arc.to].first_place; i < width_; ++i, ++place) {
      errors[i] = errors_at(from, place) + (arc.word != 0 ? kGapCost : 0);
      (*moves)[i] = Move::kKeepsPlace;
      const auto consider = [&](float other, Move move) {
        if (other >= errors[i]) return;
        errors[i] = other;
        (*moves)[i] = move;
      };
      if (arc.word == 0 || place == 0) continue;
      consider(errors_at(from, place - 1) + (arc.word != words_[place - 1] ? 1.F : 0.F),
               Move::kTakesPlace);
      if (i > 0) consider(errors[i - 1] + kGapCost, Move::kSkipsPlace);
    }
    return errors;
  }

  int best_place(const State& state) const {
    const Entry& likeliest =
        *std::max_element(state.entries.begin(), state.entries.end(),
                          [](const Entry& a, const Entry& b) { return a.share < b.share; });
    const State& from = states_[likeliest.arc->from];
    const auto best = std::min_element(from.errors.begin(), from.errors.begin() + width_);
    return from.first_place + static_cast<int>(best - from.errors.begin());
  }

  void count_errors(int32_t id) {
    State& state = states_[id];
    const int middle = id == kEndState ? last_place_ : best_place(state);
    state.first_place = std::clamp(middle - width_ / 2, 0, last_place_ + 1 - width_);
    std::array<Move, kBandWidth> moves{};
    for (const auto& [arc, share] : state.entries) {
      const Band errors = align(*arc, &moves);
      for (int i = 0; i < width_; ++i) state.errors[i] += share * errors[i];
    }
  }

  void hand_back(int32_t id, std::vector<double>* sums) {
    const State& state = states_[id];
    std::array<Move, kBandWidth> moves{};
    for (const auto& [arc, share] : state.entries) {
      align(*arc, &moves);
      State& from = states_[arc->from];
      float mass = 0;
      for (int i = width_ - 1; i >= 0; --i) {
        mass += share * state.mass[i];
        if (moves[i] == Move::kSkipsPlace) continue;
        const bool takes = moves[i] == Move::kTakesPlace;
        const int place = state.first_place + i - (takes ? 1 : 0);
        if (takes && arc->word == words_[place]) (*sums)[place] += mass;
        from.mass[nearest_index(from, place)] += mass;
        mass = 0;
      }
    }
  }

  Span<const int32_t> words_;
  const int last_place_, width_;
  ByState<State> states_;
};

}  // namespace

std::vector<double> word_posteriors(const Lattice& lattice, const CostScales& scales,
                                    double temperature, Span<const int32_t> words) {
  if (words.empty()) return {};
  return LatticeAligner(lattice, scales, temperature, words).posteriors(lattice.num_states);
}

}  // namespace buna
