#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lat/errors/alignment.h"
#include "lat/errors/transcripts.h"
#include "rescore/models/word_terms.h"
#include "rescore/scores.h"

namespace buna {

struct Hypothesis {
  std::string text;  // as it came
  Scores scores;     // a reader gives the input's, and ListScorer adds the models'
  // A table's other columns, or ESPnet's other files, by name.
  std::vector<std::pair<std::string, std::string>> fields{};
  // While --arpa is mixed in, the words from which mix_scores() makes the first model's scores.
  std::vector<WordTerms> words{};
  ErrorCounts errors{};
  bool ruled_out = false;  // by a Shortlist. It then lacks some scores, and ranks last

  // With the score that a list gives it.
  static Hypothesis scored(std::string text, double score);
};

// The hypotheses of an utterance, in the order of the input. There may be none.
struct HypothesisList {
  std::string key;
  std::vector<Hypothesis> hypotheses{};
  std::string json{};  // the input's object, if it had one
  // The first choices of the utterances just before it in its recording, oldest first.
  std::vector<std::string> context{};
  // The length of its reference, if it has one; the hypotheses' errors are then counted.
  std::optional<int64_t> reference_length{};
  // Why a request on a pipe was refused. It then has no hypotheses, and `json` may be anything.
  std::string error{};
  bool averaged_scores = false;        // the input says so
  std::optional<double> share_read{};  // of the input, with this list

  // These two need a hypothesis. The recogniser's choice is the first with the highest score.
  const Hypothesis& first_choice() const;
  const Hypothesis& closest_to_reference() const;
  void mix_scores(double arpa_weight);
  // Sets the errors, if the key is among the references.
  void compare_with(const Transcripts& references, const Comparison& comparison);
};

// Adds an utterance to a HypothesisList::context, and drops what is too old to matter.
void extend_context(std::string text, std::vector<std::string>* context);

// A list under some weights.
struct Ranking {
  Ranking(const HypothesisList& list, const Scores& factors);

  // Those of the best hypothesis, or of saying nothing. The list has a reference.
  ErrorCounts errors(const HypothesisList& list) const;

  std::vector<double> totals;  // by position in the list
  std::vector<size_t> order;   // positions, best first. Ties go to the recogniser's preference
};

}  // namespace buna
