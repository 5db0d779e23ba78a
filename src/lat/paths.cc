#include "lat/paths.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <tuple>

#include "base/error.h"
#include "base/random.h"
#include "score/id_map.h"

namespace buna {
namespace {

// A* with exact costs to the end, so the ways into a state arrive best first, and only the first
// with each sequence of words matters. A path leaves a known beginning by its best arc not yet
// tried, and then takes best arcs to the end. So it costs as much as it is long, however dense the
// lattice is and however many paths are as good.
class PathSearch {
 public:
  PathSearch(const Lattice& lattice, const CostScales& scales)
      : scales_(scales),
        to_end_(costs_to_end(lattice, scales)),
        leaving_(lattice),
        is_ranked_(lattice.num_states),
        prefixes_{{nullptr, 0, lattice.start, 0, 0}} {
    offer(0, 0);
  }

  // Empty after the last.
  Path next() {
    while (!branches_.empty()) {
      auto [estimate, prefix, rank] = branches_.top();
      branches_.pop();
      for (; extend(prefix, rank); rank = 0) {
        prefix = static_cast<int32_t>(prefixes_.size()) - 1;
        if (prefixes_[prefix].state == kEndState) return path_to(prefix);
      }
    }
    return {};
  }

 private:
  struct Prefix {
    const Arc* last;
    int32_t before, state;
    double cost;
    uint64_t words_hash;
  };

  double cost_through(const Arc& arc) const { return scales_.cost(arc) + to_end_[arc.to]; }

  // Best first; of equals, the later.
  Span<const Arc*> ranked_arcs(int32_t state) {
    const Span<const Arc*> arcs = leaving_[state];
    if (is_ranked_[state]) return arcs;
    is_ranked_[state] = true;
    std::sort(arcs.begin(), arcs.end(), [this](const Arc* a, const Arc* b) {
      return std::pair(cost_through(*a), b) < std::pair(cost_through(*b), a);
    });
    return arcs;
  }

  void offer(int32_t prefix, int32_t rank) {
    const Span<const Arc*> arcs = ranked_arcs(prefixes_[prefix].state);
    if (static_cast<size_t>(rank) == arcs.size()) return;
    branches_.emplace(-prefixes_[prefix].cost - cost_through(*arcs[rank]), prefix, rank);
  }

  // Adds a prefix that goes on by the arc of this rank, unless one with its words and state exists.
  bool extend(int32_t prefix, int32_t rank) {
    offer(prefix, rank + 1);
    const Prefix from = prefixes_[prefix];
    const Arc* arc = ranked_arcs(from.state)[rank];
    const uint64_t hash = arc->word != 0 ? mix(from.words_hash, arc->word) : from.words_hash;
    const auto fresh = static_cast<int32_t>(prefixes_.size());
    if (fresh == std::numeric_limits<int32_t>::max()) fail("the n-best list has 2^31 arcs or more");
    if (prefix_ids_.find_or_add(mix(hash, arc->to), fresh) != fresh) return false;
    prefixes_.push_back({arc, prefix, arc->to, from.cost + scales_.cost(*arc), hash});
    return true;
  }

  Path path_to(int32_t prefix) const {
    Path path;
    for (; prefix != 0; prefix = prefixes_[prefix].before) path.push_back(prefixes_[prefix].last);
    return {path.rbegin(), path.rend()};
  }

  const CostScales& scales_;
  const ByState<double> to_end_;
  ArcIndex leaving_;
  std::vector<bool> is_ranked_;
  std::vector<Prefix> prefixes_;
  IdMap prefix_ids_;
  // The negated cost of the best path that starts with a prefix and its arc of some rank.
  std::priority_queue<std::tuple<double, int32_t, int32_t>> branches_;
};

}  // namespace

std::vector<Path> best_paths(const Lattice& lattice, const CostScales& scales, int count) {
  std::vector<Path> paths;
  if (lattice.num_states == 0) return paths;
  for (PathSearch search(lattice, scales); static_cast<int>(paths.size()) < count;) {
    Path path = search.next();
    if (path.empty()) break;
    paths.push_back(std::move(path));
  }
  return paths;
}

std::vector<int32_t> words_of(const Path& path) {
  std::vector<int32_t> words;
  for (const Arc* arc : path) {
    if (arc->word != 0) words.push_back(arc->word);
  }
  return words;
}

Path best_path(const Lattice& lattice, const CostScales& scales) {
  const std::vector<Path> best = best_paths(lattice, scales, 1);
  return best.empty() ? Path() : best[0];
}

void add_path(const Lattice& source, Span<const Arc* const> path, Lattice* target, int32_t state) {
  target->num_states = std::max(target->num_states, 1);
  // A state has room for only one final weight.
  if (path.size() == 1) {
    target->arcs.push_back({state, target->num_states});
    state = target->num_states++;
  }
  for (const Arc* original : path) {
    Arc arc = *original;
    arc.from = state;
    if (!arc.is_final()) state = arc.to = target->num_states++;
    arc.num_frames = 0;
    target->append_frames(source.frames_of(*original), &arc);
    target->arcs.push_back(arc);
  }
}

}  // namespace buna
