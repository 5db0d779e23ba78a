#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lat/rescorer.h"
#include "rescore/boost/phrase_search.h"
#include "rescore/lattices/ensemble.h"
#include "rescore/setup.h"

namespace buna {

// The models that rescore lattices, and the labels by which they agree on words. Threads share it.
class LatticeModels {
 public:
  // With `reads_ids`, the input has numbers for words, which only a word list can name.
  LatticeModels(const RescoringSetup& setup, const LatticeSetup& lattices, bool reads_ids);

  const ModelSet& models() const { return models_; }
  // May be null.
  const OldLm* old_lm() const { return old_lm_.get(); }
  const WordTable& labels() const { return labels_; }
  // How many of the labels have numbers that others know.
  int32_t num_listed() const { return num_listed_; }

 private:
  ModelSet models_;
  std::unique_ptr<OldLm> old_lm_;
  WordTable labels_;
  int32_t num_listed_ = 0;
};

// As the search takes them. The backward model's share is of all the models' weight.
RescoringWeights search_weights(const Weights& weights);

// One thread's search.
class LatticeSearch {
 public:
  // `models` and `setup` must outlive this. `priors` is as for Ensemble.
  LatticeSearch(const LatticeModels& models, const LatticeSetup& setup, bool priors);

  // As Rescorer::rescore().
  Rescored rescore(const Utterance& utterance, const Weights& weights, bool continues = false);
  // For utterances that each stand alone, this is faster.
  std::vector<Rescored> rescore(Span<const Utterance> utterances, const Weights& weights,
                                bool continues = false);

 private:
  const LatticeSetup& setup_;
  const std::unique_ptr<Ensemble> forward_, backward_;
  const std::unique_ptr<PhraseSearch> phrases_;
  Rescorer rescorer_;
};

}  // namespace buna
