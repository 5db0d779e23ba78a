#include "rescore/lattices/lattice_models.h"

#include "base/error.h"
#include "io/fields.h"
#include "rescore/lattices/path_lists.h"

namespace buna {
namespace {

// The words that the labels of files stand for.
Vocabulary listed_words(const ModelSet& models, const std::string& words, bool reads_ids) {
  if (!words.empty()) return Vocabulary::from_word_list(plain_path(words));
  const ScoringModel* network = models[0].network();
  if (network && !network->vocabulary().subwords() && !models[0].is_pretrained())
    return network->vocabulary();
  if (reads_ids) {
    fail("{} is {} model, so lattices need the recogniser's words.txt as --words", models.path(0),
         network ? "a subword" : "an ARPA");
  }
  return Vocabulary::from_counts({}, {});
}

}  // namespace

LatticeModels::LatticeModels(const RescoringSetup& setup, const LatticeSetup& lattices,
                             bool reads_ids)
    : models_(setup.names, setup.scoring) {
  const Vocabulary listed = listed_words(models_, lattices.words, reads_ids);
  for (int32_t id = 0; id < listed.size(); ++id) labels_.add(listed.word(id));
  num_listed_ = labels_.size();
  if (!lattices.old_lm.empty()) old_lm_ = read_old_lm(lattices.old_lm, &labels_);
  if (!reads_ids || !lattices.words.empty()) return;
  // The recogniser's list has its own model's words. With one more, every later id is another's.
  for (int32_t label = num_listed_; label < labels_.size(); ++label) {
    if (symbol_of(labels_[label]) != Symbol::kNone) continue;
    fail(
        "{} has the word {}, which {} lacks, so their word ids may differ; give the recogniser's "
        "words.txt as --words",
        lattices.old_lm, in_quotes(labels_[label]), models_.path(0));
  }
}

RescoringWeights search_weights(const Weights& weights) {
  const double all = weights.all_models();
  return {static_cast<float>(all), static_cast<float>(weights.acoustic_scale),
          static_cast<float>(weights.word_penalty),
          static_cast<float>(weights.backward_share * (all > 0 ? weights.weight / all : 1)),
          static_cast<float>(weights.boost_weight)};
}

LatticeSearch::LatticeSearch(const LatticeModels& models, const LatticeSetup& setup, bool priors)
    : setup_(setup),
      forward_(std::make_unique<Ensemble>(models.models(), /*backward=*/false, models.labels(),
                                          setup.order, priors)),
      backward_(models.models().forward_count() == models.models().size()
                    ? nullptr
                    : std::make_unique<Ensemble>(models.models(), /*backward=*/true,
                                                 models.labels(), setup.order, priors)),
      phrases_(models.models().phrases()
                   ? std::make_unique<PhraseSearch>(*models.models().phrases(), models.labels())
                   : nullptr),
      rescorer_(models.old_lm(), &models.labels(), *forward_, backward_.get(), phrases_.get()) {}

Rescored LatticeSearch::rescore(const Utterance& utterance, const Weights& weights,
                                bool continues) {
  return std::move(rescore({&utterance, 1}, weights, continues).front());
}

std::vector<Rescored> LatticeSearch::rescore(Span<const Utterance> utterances,
                                             const Weights& weights, bool continues) {
  forward_->set_weights(weights);
  if (backward_) backward_->set_weights(weights);
  const double missing_cost = weights.all_models() * weights.missing_penalty;
  std::vector<Rescored> results;
  for (const Utterance& utterance : utterances) {
    if (phrases_) phrases_->begin(utterance);
    results.push_back(rescorer_.prepare(utterance, search_weights(weights), setup_.limits));
    if (utterance.first_choice && missing_cost > 0) {
      add_missing_costs(utterance.first_choice->size(), missing_cost, &results.back().before);
    }
  }
  rescorer_.search(utterances, search_weights(weights), setup_.limits, continues, results);
  return results;
}

}  // namespace buna
