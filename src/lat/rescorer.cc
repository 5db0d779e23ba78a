#include "lat/rescorer.h"

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "base/log.h"
#include "io/fields.h"
#include "lat/fst_operations.h"
#include "lat/search/full_expansion.h"

namespace buna {
namespace {

// An n-gram look-up is cheap, so the old LM may expand a lattice further than the RNNLM may. If
// the lattice has its costs already, the arcs worth a look are known, and fewer will do.
int64_t old_lm_arcs(const Utterance& utterance, int64_t rnnlm_arcs) {
  constexpr int64_t kMost = 500000, kPerRnnlmArc = 20;
  if (rnnlm_arcs >= kMost) return rnnlm_arcs;
  return utterance.has_lm_costs ? std::min(kMost, kPerRnnlmArc * rnnlm_arcs) : kMost;
}

Rescored kept(const Utterance& utterance) {
  Lattice lattice = utterance.lattice;
  if (!unroll_and_sort(&lattice)) return {Rescored::Outcome::kKept, {}, {}};
  return {Rescored::Outcome::kKept, lattice, lattice};
}

}  // namespace

bool is_full_group(Span<const Utterance> group) {
  constexpr size_t kMostUtterances = 32, kMostArcs = 8000;
  size_t arcs = 0;
  for (const Utterance& utterance : group) arcs += utterance.lattice.arcs.size();
  return group.size() >= kMostUtterances || arcs >= kMostArcs;
}

std::string Rescorer::describe_word(const Utterance& utterance, int32_t label) const {
  if (label == kEndOfSentence) return "the end of the sentence";
  if (!labels_) return fmt::format("the word with id {}", label);
  return "the word " + in_quotes(utterance.spelling(*labels_, label));
}

std::optional<Lattice> Rescorer::usable_lattice(const Utterance& utterance) const {
  const int32_t label_limit = forward_.label_limit();
  for (const Arc& arc : utterance.lattice.arcs) {
    if (!(arc.graph >= -kLargestCost && arc.acoustic >= -kLargestCost)) {
      fail("utterance {} has the costs {},{}; a cost must be at least {}", utterance.key, arc.graph,
           arc.acoustic, -kLargestCost);
    }
    if (arc.word >= 0 && arc.word < label_limit) continue;
    fail("utterance {} has {}, which is not among the RNNLM's {} words", utterance.key,
         describe_word(utterance, arc.word), label_limit);
  }
  Lattice lattice = utterance.lattice;
  const auto is_impossible = [](const Arc& arc) {
    return std::max(arc.graph, arc.acoustic) > kLargestCost;
  };
  lattice.arcs.erase(std::remove_if(lattice.arcs.begin(), lattice.arcs.end(), is_impossible),
                     lattice.arcs.end());
  if (!trim_and_sort(&lattice)) {
    if (!unroll_and_sort(&lattice)) {
      BUNA_WARN("Cannot rescore utterance {}: its lattice has too many cycles", utterance.key);
      return std::nullopt;
    }
    BUNA_WARN("Unrolling utterance {}: its lattice has a cycle", utterance.key);
  }
  if (lattice.num_states == 0) {
    BUNA_WARN("Nothing to rescore in utterance {}: its lattice is empty, or has no complete path",
              utterance.key);
    return Lattice();
  }
  return lattice;
}

void Rescorer::add_old_costs(const Utterance& utterance, CostScales scales,
                             const SearchLimits& limits, Lattice* lattice) const {
  if (!old_lm_) {
    for (Arc& arc : lattice->arcs) arc.old_lm = arc.graph;
    return;
  }
  SearchPass pass{&Arc::old_lm, scales, scales, {}};
  pass.after.old_lm = utterance.has_lm_costs ? 0 : 1;
  pass.limits.max_arcs = old_lm_arcs(utterance, limits.max_arcs);
  pass.limits.grows_with_length = limits.grows_with_length;
  std::set<int32_t> lacking;
  pass.impossible_words = &lacking;
  *lattice = beam_search(*lattice, *old_lm_->begin_search(), pass);
  for (const int32_t word : lacking) {
    BUNA_WARN("Leaving out paths of utterance {}: the old language model lacks {}", utterance.key,
              describe_word(utterance, word));
  }
  for (Arc& arc : lattice->arcs) arc.graph += pass.after.old_lm * arc.old_lm;
}

MismatchEvidence Rescorer::evidence_of(const Path& best) {
  MismatchEvidence evidence{1};
  for (const Arc* arc : best) {
    evidence.words += arc->word != 0;
    evidence.unknown_words += arc->word != 0 && !forward_.knows(arc->word);
    if (!old_lm_) continue;
    evidence.graph_cost += arc->graph;
    evidence.old_lm_cost += arc->old_lm;
    evidence.rnnlm_cost += arc->forward_lm - forward_.surcharge(arc->word);
  }
  return evidence;
}

Rescored Rescorer::rescore(const Utterance& utterance, const RescoringWeights& weights,
                           const SearchLimits& limits, bool continues) {
  Rescored result = prepare(utterance, weights, limits);
  search({&utterance, 1}, weights, limits, continues, {&result, 1});
  return result;
}

Rescored Rescorer::prepare(const Utterance& utterance, const RescoringWeights& weights,
                           const SearchLimits& limits) {
  forward_.set_new_words(utterance.new_words);
  std::optional<Lattice> lattice = usable_lattice(utterance);
  if (!lattice) return kept(utterance);
  if (lattice->num_states == 0) return {};
  const CostScales old_scales = weights.scales_without_rnnlm();
  if (boost_) {  // first, so that no later pass prunes a phrase for lack of it
    const SearchLimits wide{SearchLimits().beam, old_lm_arcs(utterance, limits.max_arcs),
                            limits.grows_with_length};
    *lattice = beam_search(*lattice, *boost_, {&Arc::boost, old_scales, old_scales, wide});
  }
  add_old_costs(utterance, old_scales, limits, &*lattice);
  if (lattice->num_states == 0) {
    BUNA_WARN("Keeping utterance {} as it is: no path is left", utterance.key);
    return kept(utterance);
  }
  return {Rescored::Outcome::kRescored, std::move(*lattice), {}};
}

// Each utterance has its own labels for new words, so for the search they get common ones.
std::vector<Lattice> Rescorer::search_forward(Span<const Utterance> utterances,
                                              Span<const Rescored> results,
                                              const SearchPass& pass) {
  const auto relabel = [&](Lattice& lattice, const WordTable& from, const auto& number_of) {
    for (Arc& arc : lattice.arcs) {
      const int32_t listed = labels_->size();
      if (arc.word >= listed) arc.word = listed + number_of(from[arc.word - listed]);
    }
  };
  WordTable all_new;
  std::deque<Lattice> copies;
  std::vector<const Lattice*> lattices;
  std::vector<const WordTable*> own_words;
  for (size_t i = 0; i < utterances.size(); ++i) {
    if (results[i].outcome != Rescored::Outcome::kRescored) continue;
    const WordTable& own = *own_words.emplace_back(&utterances[i].new_words);
    lattices.push_back(own.size() == 0 ? &results[i].before
                                       : &copies.emplace_back(results[i].before));
    if (own.size() > 0) relabel(copies.back(), own, [&](auto word) { return all_new.add(word); });
  }
  forward_.set_new_words(all_new);
  std::vector<Lattice> searched = beam_search(lattices, forward_, pass);
  for (size_t i = 0; i < searched.size(); ++i) {
    const WordTable& own = *own_words[i];
    if (own.size() > 0) relabel(searched[i], all_new, [&](auto word) { return own.find(word); });
  }
  return searched;
}

void Rescorer::search(Span<const Utterance> utterances, const RescoringWeights& weights,
                      const SearchLimits& limits, bool continues, Span<Rescored> results) {
  if (!continues) {
    forward_.clear();
  } else if (last_sentence_) {
    forward_.set_new_words(last_new_words_);
    forward_.continue_after(*last_sentence_);
  }
  last_sentence_.reset();

  RescoringWeights forward_only = weights;
  forward_only.backward_share = 0;
  std::vector<Lattice> searched = search_forward(
      utterances, results,
      {&Arc::forward_lm, weights.scales_without_rnnlm(), forward_only.scales(), limits});
  for (size_t i = 0, next = 0; i < utterances.size(); ++i) {
    if (results[i].outcome != Rescored::Outcome::kRescored) continue;
    Lattice& after = results[i].after = std::move(searched[next++]);
    last_new_words_ = utterances[i].new_words;
    if (backward_) {
      backward_->set_new_words(last_new_words_);
      backward_->clear();
      const SearchPass pass{&Arc::backward_lm, forward_only.scales(), weights.scales(), limits};
      after = reversed(beam_search(reversed(std::move(after)), *backward_, pass));
    }
    const Path best = best_path(after, weights.scales());
    last_sentence_ = words_of(best);
    forward_.set_new_words(last_new_words_);
    results[i].evidence = evidence_of(best);
  }
}

Rescored Rescorer::add_rnnlm_costs(const Utterance& utterance, NetworkModel& network,
                                   float lm_scale, const SearchLimits& limits) {
  const int64_t max_arcs = limits.max_arcs;
  std::optional<Lattice> lattice = usable_lattice(utterance);
  if (!lattice) return kept(utterance);
  if (lattice->num_states == 0) return {};
  if (lm_scale == 0) return {Rescored::Outcome::kRescored, {}, std::move(*lattice)};

  forward_.clear();
  std::optional<Lattice> after = determinized(*lattice, lm_scale, max_arcs);
  if (after) after = expand_fully(*after, network, max_arcs);
  if (!after) {
    BUNA_WARN("Pruning utterance {}: all of it needs more than --max-arcs={}", utterance.key,
              max_arcs);
    const CostScales before = RescoringWeights().scales_without_rnnlm();
    SearchPass pass{&Arc::forward_lm, before, before, limits};
    pass.after.forward_lm = lm_scale;
    pass.limits.max_arcs = max_arcs / kArcsPerHistory;
    forward_.clear();
    after = beam_search(*lattice, forward_, pass);
  }
  return {Rescored::Outcome::kRescored, {}, std::move(*after)};
}

}  // namespace buna
