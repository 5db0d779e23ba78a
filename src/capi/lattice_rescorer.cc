#include "capi/lattice_rescorer.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "capi/encoded_texts.h"
#include "capi/flags.h"

namespace buna {
namespace {

static_assert(BUNA_FINAL == kEndState);

RescoringJob parse_job(const std::string& path, const std::vector<std::string>& list) {
  RescoringJob job;
  Flags flags(list);
  job.add_to(flags);
  flags.apply();
  for (const char* name :
       {"input", "output", "nbest-size", "recordings", "reference", "tune", "num-threads"}) {
    if (flags.given(name)) fail("--{} is only for the program rnnlm-rescore", name);
  }
  job.model = path;
  job.input_format = "slf";  // whose words are spelt out too
  job.finish(flags);
  return job;
}

// The distinct states of the arcs, rising. Numbering by place among them keeps memory in proportion
// to the arcs, whatever numbers they have.
std::vector<int32_t> states_of(Span<const buna_arc> arcs) {
  std::vector<int32_t> states{0};
  for (const buna_arc& arc : arcs) {
    states.push_back(arc.from);
    if (arc.to != BUNA_FINAL) states.push_back(arc.to);
  }
  std::sort(states.begin(), states.end());
  states.erase(std::unique(states.begin(), states.end()), states.end());
  if (states[0] < 0) fail("the lattice has the state {}; they are numbered from 0", states[0]);
  return states;
}

}  // namespace

LatticeRescorer::LatticeRescorer(const std::string& path, const std::vector<std::string>& flags)
    : job_(parse_job(path, flags)),
      loaded_(job_),
      rescorers_([this] { return std::make_unique<Rescorer>(loaded_.models(), job_.order); }) {}

// An arc's one frame is its index, which the search carries along as it would an alignment.
Utterance LatticeRescorer::to_utterance(Span<const buna_arc> arcs) const {
  if (arcs.size() > std::numeric_limits<int32_t>::max() / 2)
    fail("the lattice has 2^30 arcs or more");
  const std::vector<int32_t> states = states_of(arcs);
  const auto number = [&](int32_t state) {
    return static_cast<int32_t>(std::lower_bound(states.begin(), states.end(), state) -
                                states.begin());
  };
  Utterance utterance{"(in memory)", {static_cast<int32_t>(states.size()), 0, {}, {}}};
  std::vector<bool> is_final(states.size());
  for (int32_t index = 0; index < static_cast<int32_t>(arcs.size()); ++index) {
    const buna_arc& given = arcs[index];
    Arc arc{number(given.from), kEndState, 0, given.graph_cost, given.acoustic_cost};
    if (!std::isfinite(arc.graph + arc.acoustic))
      fail("arc {} has a cost that is not finite", index);
    if (given.word && *given.word && is_spoken(given.word)) {
      check_utf8(given.word);
      arc.word = utterance.add_label(loaded_.labels(), given.word);
    }
    if (given.to != BUNA_FINAL) {
      arc.to = number(given.to);
    } else if (arc.word != 0 || is_final[arc.from]) {
      fail("arc {} is final, and has a word or is its state's second such arc", index);
    } else {
      is_final[arc.from] = true;
    }
    utterance.lattice.append_frames({&index, 1}, &arc);
    utterance.lattice.arcs.push_back(arc);
  }
  return utterance;
}

RescoredArcs LatticeRescorer::rescore(Span<const buna_arc> arcs) const {
  const Utterance utterance = to_utterance(arcs);
  Rescored rescored;
  rescorers_.lend([&](Rescorer& rescorer) {
    rescored = rescorer.rescore(utterance, job_.weights, job_.limits);
  });
  if (rescored.outcome == Rescored::Outcome::kSkipped) {
    fail("the lattice has a cycle, or no complete path");
  }
  if (rescored.outcome == Rescored::Outcome::kKept) {
    fail("the old language model lacks a word of the lattice");
  }
  Lattice& lattice = rescored.after;
  fold_costs(job_.weights.scales(), &lattice);

  RescoredArcs result;
  for (const buna_arc& arc : arcs) result.words.emplace_back(arc.word ? arc.word : "");
  for (const Arc& arc : lattice.arcs) {
    BUNA_ASSERT(arc.num_frames == 1);
    const int32_t origin = lattice.frames_of(arc)[0];
    const char* word = arcs[origin].word ? result.words[origin].c_str() : nullptr;
    result.arcs.push_back({arc.from, arc.to, word, arc.graph, arc.acoustic});
    result.origins.push_back(origin);
  }
  for (const Arc* arc : best_path(lattice, {job_.weights.acoustic_scale})) {
    result.best_path.push_back(static_cast<int32_t>(arc - lattice.arcs.data()));
  }
  return result;
}

}  // namespace buna
