#include "capi/lattice_rescorer.h"

#include <cmath>
#include <limits>
#include <unordered_set>

#include "base/error.h"
#include "capi/encoded_texts.h"
#include "capi/flags.h"

namespace buna {

static_assert(BUNA_FINAL == kEndState);

LatticeRescorer::Setup::Setup(const std::string& path, const std::vector<std::string>& list) {
  Flags flags(list);
  models.add_to(flags);
  models.scoring.device.add_to(flags);
  lattices.add_to(flags);
  flags.ignore("first-pass-scale");  // a tuned --config has it, for the program's error rates
  flags.apply();
  if (flags.given("num-threads")) fail("--num-threads is only for the program rnnlm-rescore");
  models.names.model = path;
  models.finish(flags);
  lattices.finish(flags);
}

LatticeRescorer::LatticeRescorer(const std::string& path, const std::vector<std::string>& flags)
    : setup_(path, flags),
      weights_(lattice_weights(setup_.models.weights)),
      models_(setup_.models, setup_.lattices, /*reads_ids=*/false),
      searches_([this] {
        return std::make_unique<LatticeSearch>(models_, setup_.lattices, weights_.prior_share != 0);
      }) {}

// An arc's one frame is its index, which the search carries along as it would an alignment.
Utterance LatticeRescorer::to_utterance(Span<const buna_arc> arcs) const {
  if (arcs.size() > std::numeric_limits<int32_t>::max() / 2)
    fail("the lattice has 2^30 arcs or more");
  Utterance utterance{"(in memory)", {}};
  std::unordered_set<int32_t> final_states;
  for (int32_t index = 0; index < static_cast<int32_t>(arcs.size()); ++index) {
    const buna_arc& given = arcs[index];
    if (given.from < 0 || given.to < BUNA_FINAL) {
      fail("arc {} has the state {}; they are numbered from 0", index,
           given.from < 0 ? given.from : given.to);
    }
    Arc arc{given.from, given.to, 0, given.graph_cost, given.acoustic_cost};
    if (!std::isfinite(arc.graph + arc.acoustic))
      fail("arc {} has a cost that is not finite", index);
    if (given.word && *given.word && is_spoken(given.word)) {
      check_utf8(given.word);
      arc.word = utterance.add_label(models_.labels(), given.word);
    }
    if (arc.is_final() && (arc.word != 0 || !final_states.insert(arc.from).second)) {
      fail("arc {} is final, and has a word or is its state's second such arc", index);
    }
    utterance.lattice.append_frames({&index, 1}, &arc);
    utterance.lattice.arcs.push_back(arc);
  }
  close_state_gaps(&utterance.lattice);
  return utterance;
}

RescoredArcs LatticeRescorer::rescore(Span<const buna_arc> arcs) const {
  const Utterance utterance = to_utterance(arcs);
  Rescored rescored;
  searches_.lend([&](LatticeSearch& search) { rescored = search.rescore(utterance, weights_); });
  if (rescored.outcome == Rescored::Outcome::kSkipped) {
    fail("the lattice has no complete path");
  }
  if (rescored.outcome == Rescored::Outcome::kKept) {
    fail("the old language model lacks a word of every path, or the cycles are too many");
  }
  Lattice& lattice = rescored.after;
  const CostScales scales = search_weights(weights_).scales();
  fold_costs(scales, &lattice);

  RescoredArcs result;
  for (const buna_arc& arc : arcs) result.words.emplace_back(arc.word ? arc.word : "");
  for (const Arc& arc : lattice.arcs) {
    BUNA_ASSERT(arc.num_frames == 1);
    const int32_t origin = lattice.frames_of(arc)[0];
    const char* word = arcs[origin].word ? result.words[origin].c_str() : nullptr;
    result.arcs.push_back({arc.from, arc.to, word, arc.graph, arc.acoustic});
    result.origins.push_back(origin);
  }
  for (const Arc* arc : best_path(lattice, {scales.acoustic})) {
    result.best_path.push_back(static_cast<int32_t>(arc - lattice.arcs.data()));
  }
  return result;
}

}  // namespace buna
