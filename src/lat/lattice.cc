#include "lat/lattice.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "base/error.h"

namespace buna {
namespace {

// The states that lie on a complete path, each after all that it leads to. Nothing if one of them
// is on a cycle.
std::optional<std::vector<int32_t>> useful_states_last_first(const Lattice& lattice,
                                                             ArcIndex& leaving) {
  enum class Mark : uint8_t { kNew, kOpen, kOpenOnCycle, kDeadEnd, kUseful };
  struct Visit {
    int32_t state;
    size_t next_arc = 0;
    bool reaches_end = false;
  };
  ByState<Mark> marks(lattice, Mark::kNew);
  marks[kEndState] = Mark::kUseful;
  marks[lattice.start] = Mark::kOpen;
  std::vector<int32_t> useful;
  useful.reserve(lattice.num_states);
  for (std::vector<Visit> path{{lattice.start}}; !path.empty();) {
    Visit& visit = path.back();
    if (visit.next_arc == leaving[visit.state].size()) {
      if (visit.reaches_end && marks[visit.state] == Mark::kOpenOnCycle) return std::nullopt;
      if (visit.reaches_end) useful.push_back(visit.state);
      marks[visit.state] = visit.reaches_end ? Mark::kUseful : Mark::kDeadEnd;
      path.pop_back();
      continue;
    }
    const int32_t to = leaving[visit.state][visit.next_arc]->to;
    if (marks[to] == Mark::kNew) {  // the arc is looked at again on the way back
      marks[to] = Mark::kOpen;
      path.push_back({to});
      continue;
    }
    if (marks[to] == Mark::kOpen) marks[to] = Mark::kOpenOnCycle;
    visit.reaches_end |= marks[to] == Mark::kUseful;
    ++visit.next_arc;
  }
  return useful;
}

}  // namespace

void Lattice::append_frames(Span<const int32_t> more, Arc* arc) {
  if (frames.size() + more.size() > std::numeric_limits<int32_t>::max()) {
    fail("the lattice's arcs have more than 2^31 frames");
  }
  if (arc->num_frames == 0) arc->first_frame = static_cast<int32_t>(frames.size());
  arc->num_frames += static_cast<int32_t>(more.size());
  frames.insert(frames.end(), more.begin(), more.end());
}

ArcIndex::ArcIndex(const Lattice& lattice)
    : offsets_(lattice.num_states + 2), arcs_(lattice.arcs.size()) {
  for (const Arc& arc : lattice.arcs) ++offsets_[arc.from + 2];
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  for (const Arc& arc : lattice.arcs) arcs_[offsets_[arc.from + 1]++] = &arc;
}

bool trim_and_sort(Lattice* lattice) {
  if (lattice->num_states == 0) return true;
  ArcIndex leaving(*lattice);
  std::optional<std::vector<int32_t>> useful = useful_states_last_first(*lattice, leaving);
  if (!useful) return false;
  std::reverse(useful->begin(), useful->end());
  ByState<int32_t> number(*lattice, kEndState);
  for (size_t i = 0; i < useful->size(); ++i) number[(*useful)[i]] = static_cast<int32_t>(i);

  std::vector<Arc> arcs;
  arcs.reserve(lattice->arcs.size());
  for (const int32_t state : *useful) {
    for (const Arc* arc : leaving[state]) {
      if (!arc->is_final() && number[arc->to] == kEndState) continue;
      arcs.push_back(*arc);
      arcs.back().from = number[state];
      arcs.back().to = number[arc->to];
    }
  }
  lattice->num_states = static_cast<int32_t>(useful->size());
  lattice->start = 0;
  lattice->arcs = std::move(arcs);
  return true;
}

void fold_costs(const CostScales& scales, Lattice* lattice) {
  for (Arc& arc : lattice->arcs) {
    arc.graph = static_cast<float>(scales.graph_cost(arc));
    arc.old_lm = arc.forward_lm = arc.backward_lm = arc.boost = 0;
  }
}

ByState<double> costs_to_end(const Lattice& lattice, const CostScales& scales) {
  ByState<double> costs(lattice, std::numeric_limits<double>::infinity());
  costs[kEndState] = 0;
  for (auto arc = lattice.arcs.rbegin(); arc != lattice.arcs.rend(); ++arc) {
    costs[arc->from] = std::min(costs[arc->from], scales.cost(*arc) + costs[arc->to]);
  }
  return costs;
}

Lattice reversed(Lattice lattice) {
  const int32_t last = lattice.num_states++;
  const auto mirror = [last](int32_t state) { return state == kEndState ? 0 : last - state; };
  for (Arc& arc : lattice.arcs) {
    const int32_t from = mirror(arc.to);
    arc.to = mirror(arc.from);
    arc.from = from;
  }
  std::stable_sort(lattice.arcs.begin(), lattice.arcs.end(),
                   [](const Arc& a, const Arc& b) { return a.from < b.from; });
  lattice.arcs.push_back({last, kEndState});
  return lattice;
}

void close_state_gaps(Lattice* lattice) {
  std::vector<int32_t> states{lattice->start};
  for (const Arc& arc : lattice->arcs) {
    states.push_back(arc.from);
    if (!arc.is_final()) states.push_back(arc.to);
  }
  std::sort(states.begin(), states.end());
  states.erase(std::unique(states.begin(), states.end()), states.end());
  const auto renumber = [&states](int32_t& state) {
    state = static_cast<int32_t>(std::lower_bound(states.begin(), states.end(), state) -
                                 states.begin());
  };
  lattice->num_states = static_cast<int32_t>(states.size());
  renumber(lattice->start);
  for (Arc& arc : lattice->arcs) {
    renumber(arc.from);
    if (!arc.is_final()) renumber(arc.to);
  }
}

Lattice merge_chains(const Lattice& lattice) {
  ArcIndex leaving(lattice);
  ByState<int32_t> entering(lattice, 0);
  for (const Arc& arc : lattice.arcs) ++entering[arc.to];
  const auto is_inner = [&](int32_t state) {
    return state != kEndState && state != lattice.start && entering[state] == 1 &&
           leaving[state].size() == 1 && !leaving[state][0]->is_final();
  };

  Lattice result{lattice.num_states, lattice.start, {}, {}};
  for (const Arc& head : lattice.arcs) {
    if (is_inner(head.from)) continue;
    Arc merged{head.from};
    for (const Arc* arc = &head; arc; arc = is_inner(arc->to) ? leaving[arc->to][0] : nullptr) {
      if (arc->word != 0 && merged.word != 0) {
        result.arcs.push_back(merged);
        merged = {arc->from};
      }
      merged.to = arc->to;
      merged.word = std::max(merged.word, arc->word);
      merged.graph += arc->graph;
      merged.acoustic += arc->acoustic;
      result.append_frames(lattice.frames_of(*arc), &merged);
    }
    result.arcs.push_back(merged);
  }
  return result;
}

}  // namespace buna
