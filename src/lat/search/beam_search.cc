#include "lat/search/beam_search.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <queue>
#include <tuple>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "lat/paths.h"
#include "score/id_map.h"

namespace buna {
namespace {

// An arc costs only a dot product once its token is computed, and the model may like it much better
// than the input did, so arcs get a wider beam than tokens.
constexpr double kExtraArcBeam = 4;
// The key of the paths that have no word yet.
constexpr uint64_t kStartKey = std::numeric_limits<uint64_t>::max();

template <typename... T>
using MinQueue =
    std::priority_queue<std::tuple<T...>, std::vector<std::tuple<T...>>, std::greater<>>;

int64_t arcs_allowed(const Lattice& lattice, const SearchPass& pass) {
  constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
  const int64_t limit = std::min(pass.limits.max_arcs, kMost);
  if (!pass.limits.grows_with_length) return limit;
  const auto words = static_cast<int64_t>(words_of(best_path(lattice, pass.before)).size());
  return std::clamp(limit * words / kWordsPerLimit, limit, kMost);
}

class BeamSearch {
 public:
  BeamSearch(const Lattice& input, int32_t model_start, const SearchPass& pass)
      : pass_(pass),
        max_arcs_(arcs_allowed(input, pass)),
        to_end_(costs_to_end(input, pass.before)),
        leaving_(input),
        layer_of_(input, 0),
        output_{0, 0, {}, input.frames} {
    for (const Arc& arc : input.arcs) {
      layer_of_[arc.to] = std::max(layer_of_[arc.to], layer_of_[arc.from] + 1);
    }
    layers_.resize(layer_of_[kEndState]);
    for (int32_t state = 0; state < input.num_states; ++state) {
      const Span<const Arc*> arcs = leaving_[state];
      std::sort(arcs.begin(), arcs.end(), [this](const Arc* a, const Arc* b) {
        return std::pair(cost_through(*a), a) < std::pair(cost_through(*b), b);
      });
    }
    reach({input.start, model_start, kStartKey, 0});
  }

  bool is_done() const { return layer_ == layer_of_[kEndState]; }

  // Appends the next layer's questions.
  void ask(std::vector<Step>* steps) {
    choose_arcs(layer_);
    for (const Arc& arc : chosen_) {
      if (asks_model(arc)) steps->push_back({tokens_[arc.from].model_state, arc.word});
    }
  }

  // Takes their answers from `step` on, and returns the first that is another's.
  const Step* take(const Step* step) {
    for (Arc& arc : chosen_) {
      Token arrival = tokens_[arc.from];
      arrival.state = arc.to;
      if (asks_model(arc)) {
        arc.*pass_.model_cost = step->cost;
        arrival.model_state = step->next;
        arrival.key = step->key;
        ++step;
        if (pass_.impossible_words && std::isinf(arc.*pass_.model_cost)) {
          pass_.impossible_words->insert(arc.word);
          continue;
        }
      }
      arrival.cost += pass_.after.cost(arc);
      arc.to = reach(arrival);
      output_.arcs.push_back(arc);
    }
    ++layer_;
    return step;
  }

  void list_live_model_states(std::vector<int32_t>* states) const {
    for (const Token& token : tokens_) {
      if (layer_of_[token.state] >= layer_) states->push_back(token.model_state);
    }
  }

  Lattice finish() {
    output_.num_states = static_cast<int32_t>(tokens_.size());
    BUNA_ASSERT(trim_and_sort(&output_) && (output_.num_states > 0 || pass_.impossible_words));
    return std::move(output_);
  }

 private:
  struct Token {
    int32_t state, model_state;
    uint64_t key;
    double cost;
  };

  static bool asks_model(const Arc& arc) { return arc.word != 0 || arc.is_final(); }
  double cost_through(const Arc& arc) const { return pass_.before.cost(arc) + to_end_[arc.to]; }

  // Returns the output's state for a path that arrives so.
  int32_t reach(const Token& arrival) {
    int32_t id = kEndState;
    if (arrival.state != kEndState) {
      const auto fresh = static_cast<int32_t>(tokens_.size());
      id = token_ids_.find_or_add(mix(mix(arrival.key, 0), arrival.state), fresh);
      if (id == fresh) {
        tokens_.push_back(arrival);
        layers_[layer_of_[arrival.state]].push_back(id);
      } else if (arrival.cost < tokens_[id].cost) {
        tokens_[id] = arrival;
      } else {
        return id;
      }
    }
    waiting_.emplace(arrival.cost + to_end_[arrival.state], layer_of_[arrival.state]);
    return id;
  }

  // Twice an even share of what is left, since layers differ in width.
  int64_t allowance(int32_t layer) const {
    const int64_t layers_left = layer_of_[kEndState] - layer;
    const int64_t spare = max_arcs_ - static_cast<int64_t>(output_.arcs.size());
    return 1 + std::max<int64_t>(0, spare - layers_left) / (layers_left + 1) * 2;
  }

  // Fills chosen_ with arcs from the layer's tokens, the most promising first.
  void choose_arcs(int32_t layer) {
    chosen_.clear();
    if (layers_[layer].empty()) return;
    while (std::get<1>(waiting_.top()) < layer) waiting_.pop();
    const double best = std::get<0>(waiting_.top()), beam = pass_.limits.beam;
    MinQueue<double, int32_t, size_t> candidates;  // promise, token, which of its arcs
    for (const int32_t id : layers_[layer]) {
      const double promise = tokens_[id].cost + to_end_[tokens_[id].state];
      if (promise <= best + beam) candidates.emplace(promise, id, 0);
    }
    for (int64_t left = allowance(layer); left > 0 && !candidates.empty(); --left) {
      const auto [promise, id, index] = candidates.top();
      if (promise > best + beam + kExtraArcBeam) break;
      candidates.pop();
      const Span<const Arc*> arcs = leaving_[tokens_[id].state];
      chosen_.push_back(*arcs[index]);
      chosen_.back().from = id;
      if (index + 1 < arcs.size()) {
        candidates.emplace(tokens_[id].cost + cost_through(*arcs[index + 1]), id, index + 1);
      }
    }
  }

  const SearchPass& pass_;
  const int64_t max_arcs_;
  const ByState<double> to_end_;
  ArcIndex leaving_;  // best first
  ByState<int32_t> layer_of_;

  std::vector<Token> tokens_;  // the output's states
  IdMap token_ids_;
  std::vector<std::vector<int32_t>> layers_;
  MinQueue<double, int32_t> waiting_;  // the promises and layers of tokens and complete paths
  std::vector<Arc> chosen_;            // from a token to a state of the input
  int32_t layer_ = 0;
  Lattice output_;
};

}  // namespace

std::vector<Lattice> beam_search(Span<const Lattice* const> lattices, SearchModel& model,
                                 const SearchPass& pass) {
  std::deque<BeamSearch> searches;
  std::vector<BeamSearch*> open;
  for (const Lattice* lattice : lattices) {
    open.push_back(&searches.emplace_back(*lattice, model.start(), pass));
  }
  for (std::vector<Step> steps; !open.empty(); steps.clear()) {
    for (BeamSearch* search : open) search->ask(&steps);
    model.advance(steps);
    const Step* answers = steps.data();
    for (BeamSearch* search : open) answers = search->take(answers);
    open.erase(std::remove_if(open.begin(), open.end(), std::mem_fn(&BeamSearch::is_done)),
               open.end());
    if (!model.crowded()) continue;
    std::vector<int32_t> live;
    for (const BeamSearch* search : open) search->list_live_model_states(&live);
    model.expect_only(live);
  }
  std::vector<Lattice> results;
  results.reserve(searches.size());
  for (BeamSearch& search : searches) results.push_back(search.finish());
  return results;
}

Lattice beam_search(const Lattice& lattice, SearchModel& model, const SearchPass& pass) {
  const Lattice* only = &lattice;
  return std::move(beam_search({&only, 1}, model, pass).front());
}

}  // namespace buna
