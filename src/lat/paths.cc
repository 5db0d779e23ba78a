#include "lat/paths.h"

#include <algorithm>
#include <queue>
#include <unordered_set>

#include "base/random.h"

namespace buna {

// A* with exact costs to the end, so the ways into a state arrive best first. Only the first
// `count` with different words can be part of the result.
std::vector<Path> best_paths(const Lattice& lattice, const CostScales& scales, int count) {
  struct Prefix {
    const Arc* last;
    int32_t before;
    double cost;
    uint64_t words_hash;
  };
  std::vector<Path> paths;
  if (lattice.num_states == 0) return paths;
  const ByState<double> to_end = costs_to_end(lattice, scales);
  ArcIndex leaving(lattice);
  ByState<int32_t> visits(lattice, 0);
  std::unordered_set<uint64_t> seen;
  std::vector<Prefix> prefixes{{nullptr, 0, 0, 0}};
  std::priority_queue<std::pair<double, int32_t>> queue;  // by negated estimate
  for (queue.emplace(0, 0); !queue.empty() && visits[kEndState] < count;) {
    const int32_t index = queue.top().second;
    queue.pop();
    const Prefix prefix = prefixes[index];
    const int32_t state = prefix.last ? prefix.last->to : lattice.start;
    if (visits[state] == count || !seen.insert(mix(prefix.words_hash, state)).second) continue;
    ++visits[state];
    if (state == kEndState) {
      Path& path = paths.emplace_back();
      for (int32_t i = index; i != 0; i = prefixes[i].before) path.push_back(prefixes[i].last);
      std::reverse(path.begin(), path.end());
      continue;
    }
    for (const Arc* arc : leaving[state]) {
      const double cost = prefix.cost + scales.cost(*arc);
      queue.emplace(-cost - to_end[arc->to], prefixes.size());
      prefixes.push_back(
          {arc, index, cost, arc->word ? mix(prefix.words_hash, arc->word) : prefix.words_hash});
    }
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

void add_path(const Lattice& source, const Path& path, Lattice* target) {
  target->num_states = std::max(target->num_states, 1);
  int32_t state = 0;
  // State 0 has room for only one final weight.
  if (path.size() == 1) {
    state = target->num_states++;
    target->arcs.push_back({0, state});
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
