#include "rescore/lattices/path_lists.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "lat/errors/oracle.h"
#include "lat/fst_operations.h"

namespace buna {

std::string text_of(Span<const int32_t> words, const Utterance& utterance,
                    const WordTable& labels) {
  std::string text;
  for (const int32_t word : words) {
    text.append(text.empty() ? "" : " ").append(utterance.spelling(labels, word));
  }
  return text;
}

HypothesisList list_of(Span<const Path> paths, const Utterance& utterance,
                       const WordTable& labels) {
  HypothesisList list{utterance.key};
  for (const Path& path : paths) {
    Scores& scores =
        list.hypotheses
            .emplace_back(Hypothesis::scored(text_of(words_of(path), utterance, labels), 0))
            .scores;
    for (const Arc* arc : path) {
      scores[kRecogniser] -= arc->acoustic;
      scores[kGraph] -= arc->graph;
      scores[kOldLm] -= arc->old_lm;
      scores[kBoostedWords] -= arc->boost;
      scores[kLength] += arc->word != 0;
    }
  }
  return list;
}

void add_missing_costs(size_t first_length, double cost, Lattice* lattice) {
  ByState<double> lengths(*lattice, 0);
  for (Arc& arc : lattice->arcs) {
    lengths[arc.to] = lengths[arc.from] + (arc.word != 0 ? 1 : 0);
    if (!arc.is_final()) continue;
    const double missing = missing_words(lengths[arc.from], static_cast<double>(first_length));
    arc.graph += static_cast<float>(cost * missing);
  }
}

std::vector<Path> contenders(const Lattice& lattice, const RescoringWeights& weights) {
  constexpr int kPathsPerProbe = 30;
  std::vector<RescoringWeights> probes(6, weights);
  probes[0].rnnlm = 0.2;
  probes[1].rnnlm = 1;
  probes[2].acoustic_scale /= 1.6;
  probes[3].acoustic_scale *= 1.6;
  probes[4].word_penalty -= 2;
  probes[5].word_penalty += 2;
  std::set<Path> paths;
  for (const RescoringWeights& probe : probes) {
    for (Path& path : best_paths(lattice, probe.scales(), kPathsPerProbe)) {
      paths.insert(std::move(path));
    }
  }
  return {paths.begin(), paths.end()};
}

ErrorCounts count_oracle_errors(const std::string& reference, const Utterance& utterance,
                                const WordTable& labels, const Comparison& comparison,
                                float acoustic_scale) {
  WordTable table;
  const std::vector<int32_t> said = comparison.units_of(reference, &table);
  // A label may stand for no unit, or for a chain of several.
  Lattice lattice{utterance.lattice.num_states, utterance.lattice.start, {}, {}};
  std::unordered_map<int32_t, std::vector<int32_t>> units_of_label{{0, {}}};
  for (const Arc& given : utterance.lattice.arcs) {
    if (std::max(given.graph, given.acoustic) > kLargestCost) continue;
    const auto [entry, is_new] = units_of_label.try_emplace(given.word);
    std::vector<int32_t>& units = entry->second;
    if (is_new) units = comparison.units_of(utterance.spelling(labels, given.word), &table);
    int32_t from = given.from;
    for (size_t i = 0; i + 1 < units.size(); ++i) {
      lattice.arcs.push_back({from, lattice.num_states, units[i] + 1});
      from = lattice.num_states++;
    }
    lattice.arcs.push_back(
        {from, given.to, units.empty() ? 0 : units.back() + 1, given.graph, given.acoustic});
  }
  if (!unroll_and_sort(&lattice)) lattice = {};
  return count_oracle_errors(said, lattice, {acoustic_scale});
}

}  // namespace buna
