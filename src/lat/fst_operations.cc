#include "lat/fst_operations.h"

#include <fst/connect.h>
#include <fst/determinize.h>
#include <fst/rmepsilon.h>
#include <fst/vector-fst.h>

#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "lat/semirings.h"

namespace buna {
namespace {

using CompactArc = fst::ArcTpl<CompactLatticeWeight>;
using CompactFst = fst::VectorFst<CompactArc>;

// The lattice with the label and the weight that `describe` gives to each arc.
template <typename Fst, typename Describe>
Fst to_fst(const Lattice& lattice, const Describe& describe) {
  Fst graph;
  graph.AddStates(lattice.num_states);
  graph.SetStart(lattice.start);
  for (const Arc& arc : lattice.arcs) {
    auto [label, weight] = describe(arc);
    if (arc.is_final()) {
      graph.SetFinal(arc.from, std::move(weight));
    } else {
      graph.EmplaceArc(arc.from, label, label, std::move(weight), arc.to);
    }
  }
  return graph;
}

bool is_deterministic(const Lattice& lattice) {
  std::unordered_set<uint64_t> seen;
  return std::all_of(lattice.arcs.begin(), lattice.arcs.end(), [&](const Arc& arc) {
    const uint64_t source_and_word = static_cast<uint64_t>(arc.from) << 32 | arc.word;
    return arc.is_final() || (arc.word != 0 && seen.insert(source_and_word).second);
  });
}

// In a limit on work. Frames pile up in the weights of paths that have many epsilons, or the same
// words for long.
constexpr int64_t kFramesPerArc = 64;

int64_t work_for(const CompactLatticeWeight& weight) {
  return std::max<int64_t>(1, static_cast<int64_t>(weight.frames.size()) / kFramesPerArc);
}

// Removing a run of epsilons copies its frames to every arc that leaves it. This is the most that
// one run copies, which alone may fill the memory.
int64_t most_copied_frames(const Lattice& lattice) {
  ByState<int64_t> own_arcs(lattice, 0), later_arcs(lattice, 0), frames(lattice, 0);
  int64_t most = 0;
  for (auto arc = lattice.arcs.rbegin(); arc != lattice.arcs.rend(); ++arc) {
    ++own_arcs[arc->from];
    if (arc->word != 0) continue;
    const int64_t arcs = own_arcs[arc->to] + later_arcs[arc->to];
    later_arcs[arc->from] = std::max(later_arcs[arc->from], arcs);
    frames[arc->from] = std::max(frames[arc->from], frames[arc->to] + arcs * arc->num_frames);
    most = std::max(most, frames[arc->from]);
  }
  return most;
}

// Nothing if that takes more than `max_arcs`, as it may take the square of the graph's size.
std::optional<CompactFst> without_epsilons(const CompactFst& graph, int64_t max_arcs) {
  const fst::RmEpsilonFst<CompactArc> lazy(graph);  // a state is made when it is first visited
  CompactFst result;
  result.AddStates(graph.NumStates());
  result.SetStart(graph.Start());
  std::vector<bool> reached(graph.NumStates());
  reached[graph.Start()] = true;
  for (int32_t state = 0; state < graph.NumStates(); ++state) {
    if (!reached[state]) continue;
    for (fst::ArcIterator<fst::Fst<CompactArc>> arcs(lazy, state); !arcs.Done(); arcs.Next()) {
      max_arcs -= work_for(arcs.Value().weight);
      if (max_arcs < 0) return std::nullopt;
      reached[arcs.Value().nextstate] = true;
      result.AddArc(state, arcs.Value());
    }
    result.SetFinal(state, lazy.Final(state));
  }
  return result;
}

// Counts the arcs that determinization looks at, which may be far more than it makes.
class CountingFilter : public fst::DefaultDeterminizeFilter<CompactArc> {
 public:
  explicit CountingFilter(const fst::Fst<CompactArc>& graph, int64_t* count = nullptr)
      : DefaultDeterminizeFilter(graph), count_(count) {}
  CountingFilter(const CountingFilter& other, const fst::Fst<CompactArc>* graph)
      : DefaultDeterminizeFilter(other, graph), count_(other.count_) {}

  // NOLINTNEXTLINE(readability-identifier-naming)
  bool FilterArc(const CompactArc& arc, const Element& from, Element&& to, LabelMap* map) const {
    *count_ += work_for(to.weight);
    return DefaultDeterminizeFilter::FilterArc(arc, from, std::move(to), map);
  }

 private:
  int64_t* count_;
};

// The strongly connected ones, numbered in topological order. Without cycles each is one state.
struct Components {
  explicit Components(const Lattice& lattice) {
    const auto plain = [](const Arc&) { return std::pair(0, fst::TropicalWeight::One()); };
    uint64_t properties = 0;
    fst::SccVisitor<fst::StdArc> visitor(&of_state, &reached, &reaches_end, &properties);
    fst::DfsVisit(to_fst<fst::StdVectorFst>(lattice, plain), &visitor);
  }

  bool is_useful(int32_t state) const { return reached[state] && reaches_end[state]; }
  bool is_on_cycle(const Arc& arc) const {
    return !arc.is_final() && of_state[arc.to] == of_state[arc.from];
  }

  std::vector<int32_t> of_state;
  std::vector<bool> reached, reaches_end;
};

}  // namespace

// Each component is copied, and an arc to a state that is not higher leads into the next copy.
bool unroll_and_sort(Lattice* lattice) {
  constexpr size_t kMostAddedArcs = 2000000;
  if (trim_and_sort(lattice)) return true;
  const Components components(*lattice);
  const auto turns_back = [&](const Arc& arc) {
    return components.is_on_cycle(arc) && arc.to <= arc.from;
  };
  std::vector<int32_t> sizes(lattice->num_states), turns(lattice->num_states);
  for (const int32_t component : components.of_state) ++sizes[component];
  for (const Arc& arc : lattice->arcs) {
    turns[components.of_state[arc.from]] += components.is_useful(arc.from) && turns_back(arc);
  }
  const auto copies = [&](int32_t state) {
    return 1 + std::min(turns[components.of_state[state]], sizes[components.of_state[state]]);
  };
  size_t added = 0;
  for (const Arc& arc : lattice->arcs) added += copies(arc.from) - 1;
  if (added > kMostAddedArcs) return false;

  std::vector<int32_t> first{0};
  for (int32_t state = 0; state < lattice->num_states; ++state) {
    first.push_back(first.back() + copies(state));
  }
  for (const Arc& arc : std::exchange(lattice->arcs, {})) {
    for (int32_t copy = 0; copy + turns_back(arc) < copies(arc.from); ++copy) {
      Arc& made = lattice->arcs.emplace_back(arc);
      made.from = first[arc.from] + copy;
      if (!arc.is_final()) made.to = first[arc.to];
      if (components.is_on_cycle(arc)) made.to += copy + turns_back(arc);
    }
  }
  lattice->num_states = first.back();
  lattice->start = first[lattice->start];
  return trim_and_sort(lattice);
}

std::optional<Lattice> determinized(const Lattice& lattice, float graph_divisor, int64_t max_arcs) {
  if (is_deterministic(lattice)) return lattice;
  constexpr int64_t kCopiesAtOnce = 4;  // as OpenFst works on one state
  if (most_copied_frames(lattice) / kFramesPerArc * kCopiesAtOnce > max_arcs) return std::nullopt;
  const auto describe = [&](const Arc& arc) {
    const Span<const int32_t> frames = lattice.frames_of(arc);
    const LatticeWeight costs{{}, double{arc.graph} / graph_divisor, arc.acoustic};
    return std::pair(arc.word, CompactLatticeWeight{{}, costs, {frames.begin(), frames.end()}});
  };
  const std::optional<CompactFst> graph =
      without_epsilons(to_fst<CompactFst>(lattice, describe), max_arcs);
  if (!graph) return std::nullopt;
  int64_t arcs_seen = 0;
  fst::DeterminizeFstOptions<CompactArc, CommonPrefix, CountingFilter> options;
  options.filter = new CountingFilter(*graph, &arcs_seen);  // `lazy` will own it
  options.delta = 0x1p-16;
  const fst::DeterminizeFst<CompactArc> lazy(*graph, nullptr, nullptr, options);

  Lattice result{1, lazy.Start(), {}, {}};
  const auto add = [&](int32_t from, int32_t to, int32_t word, const CompactLatticeWeight& weight) {
    Arc arc{from, to, word, static_cast<float>(weight.costs.graph * graph_divisor),
            static_cast<float>(weight.costs.acoustic)};
    result.append_frames(weight.frames, &arc);
    result.arcs.push_back(arc);
    result.num_states = std::max(result.num_states, to + 1);
  };
  for (int32_t state = 0; state < result.num_states; ++state) {
    for (fst::ArcIterator<fst::Fst<CompactArc>> arcs(lazy, state); !arcs.Done(); arcs.Next()) {
      add(state, arcs.Value().nextstate, arcs.Value().ilabel, arcs.Value().weight);
    }
    const CompactLatticeWeight final_weight = lazy.Final(state);
    if (final_weight != CompactLatticeWeight::Zero()) add(state, kEndState, 0, final_weight);
    if (arcs_seen > max_arcs) return std::nullopt;
  }
  BUNA_ASSERT(trim_and_sort(&result));
  return result;
}

}  // namespace buna
