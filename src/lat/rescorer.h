// Rescoring one utterance after another, on one thread.
#pragma once

#include <cstdint>
#include <optional>

#include "lat/mismatch_evidence.h"
#include "lat/old_lm/old_lm.h"
#include "lat/paths.h"
#include "lat/search/beam_search.h"
#include "lat/search/network_model.h"
#include "lat/utterance.h"

namespace buna {

// A path's new graph cost is its old one + rnnlm * (RNNLM cost - old LM cost) + word_penalty for
// each word. Its whole cost also has acoustic_scale * its acoustic cost.
struct RescoringWeights {
  float rnnlm = 0.5, acoustic_scale = 0.1, word_penalty = 0;
  float backward_share = 0;  // of the RNNLM cost
  float boost = 0;           // for each word of a favoured phrase

  CostScales scales() const {
    return {acoustic_scale,         word_penalty, -rnnlm, rnnlm * (1 - backward_share),
            rnnlm * backward_share, boost};
  }
  CostScales scales_without_rnnlm() const { return {acoustic_scale, word_penalty, 0, 0, 0, boost}; }
};

struct Rescored {
  enum class Outcome {
    kRescored,
    // A failure. The old LM allows no path, so both lattices are the input; or the cycles are too
    // many to unroll, so both are empty.
    kKept,
    kSkipped,  // the input has no path, so both are empty
  };

  Outcome outcome = Outcome::kSkipped;
  // Sorted. The first has the old LM's costs, and all of the input's paths unless they are very
  // many. The second has the paths that the search kept, and the RNNLM's costs too.
  Lattice before, after;
  MismatchEvidence evidence{};
};

// Whether a group of utterances is worth searching together. More would share the work out unevenly
// among threads.
bool is_full_group(Span<const Utterance> group);

// Each method logs a warning if the outcome is not kRescored. A word that the RNNLM cannot score
// is an Error.
class Rescorer {
 public:
  // All must outlive this, and the pointers may be null. Without an old LM, the graph cost is taken
  // for its cost. `labels` spell the words in messages.
  Rescorer(const OldLm* old_lm, const WordTable* labels, SentenceModel& forward,
           SentenceModel* backward = nullptr, SearchModel* boost = nullptr)
      : old_lm_(old_lm), labels_(labels), forward_(forward), backward_(backward), boost_(boost) {}

  // With `continues`, the forward model's history starts with the best sentences of the calls since
  // the last one without.
  Rescored rescore(const Utterance& utterance, const RescoringWeights& weights,
                   const SearchLimits& limits, bool continues = false);
  // The same in two halves, of which the second is faster for several utterances at once. The first
  // gives a result with no `after` yet. With `continues`, there is one utterance.
  Rescored prepare(const Utterance& utterance, const RescoringWeights& weights,
                   const SearchLimits& limits);
  void search(Span<const Utterance> utterances, const RescoringWeights& weights,
              const SearchLimits& limits, bool continues, Span<Rescored> results);

  // Leaves one path for each word sequence, and gives each its forward RNNLM cost, whose share in
  // the graph cost will be `lm_scale`. Prunes only if the work would exceed max_arcs. The
  // result's `before` is not set. `network` is the forward model.
  Rescored add_rnnlm_costs(const Utterance& utterance, NetworkModel& network, float lm_scale,
                           const SearchLimits& limits);

 private:
  std::optional<Lattice> usable_lattice(const Utterance& utterance) const;
  std::string describe_word(const Utterance& utterance, int32_t label) const;
  void add_old_costs(const Utterance& utterance, CostScales scales, const SearchLimits& limits,
                     Lattice* lattice) const;
  std::vector<Lattice> search_forward(Span<const Utterance> utterances,
                                      Span<const Rescored> results, const SearchPass& pass);
  MismatchEvidence evidence_of(const Path& best);

  const OldLm* old_lm_;
  const WordTable* labels_;
  SentenceModel& forward_;
  SentenceModel* backward_;
  SearchModel* boost_;
  std::optional<std::vector<int32_t>> last_sentence_;
  WordTable last_new_words_;
};

}  // namespace buna
