#include "lat/search/full_expansion.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "base/error.h"

namespace buna {

std::optional<Lattice> expand_fully(const Lattice& lattice, NetworkModel& model, int64_t max_arcs) {
  ArcIndex leaving(lattice);
  for (int32_t state = 0; state < lattice.num_states; ++state) {
    std::stable_sort(leaving[state].begin(), leaving[state].end(),
                     [](const Arc* a, const Arc* b) { return a->word < b->word; });
  }

  Lattice output{0, 0, {}, lattice.frames};
  std::vector<std::pair<int32_t, int32_t>> pairs{{lattice.start, model.start()}};
  std::unordered_map<uint64_t, int32_t> pair_ids, history_of_key;
  std::vector<Step> steps;
  for (size_t id = 0; id < pairs.size(); ++id) {
    const auto [state, history] = pairs[id];
    for (const Arc* original : leaving[state]) {
      Arc& arc = output.arcs.emplace_back(*original);
      arc.from = static_cast<int32_t>(id);
      if (arc.word != 0 || arc.is_final()) steps.push_back({history, arc.word});
      if (arc.is_final()) continue;
      int32_t next = history;
      if (arc.word != 0) {
        model.name_successor(&steps.back());
        next = history_of_key.try_emplace(steps.back().key, steps.back().next).first->second;
      }
      const auto [entry, is_new] =
          pair_ids.try_emplace(static_cast<uint64_t>(arc.to) << 32 | next, pairs.size());
      if (is_new) pairs.emplace_back(arc.to, next);
      arc.to = entry->second;
    }
    const size_t work = std::max(output.arcs.size(), kArcsPerHistory * history_of_key.size());
    if (work > static_cast<size_t>(max_arcs)) return std::nullopt;
  }

  model.advance(steps);
  const Step* step = steps.data();
  for (Arc& arc : output.arcs) {
    if (arc.word != 0 || arc.is_final()) arc.forward_lm = step++->cost;
  }
  output.num_states = static_cast<int32_t>(pairs.size());
  BUNA_ASSERT(trim_and_sort(&output));
  return output;
}

}  // namespace buna
