#include "score/text/interpolation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/log.h"

namespace buna {
namespace {

constexpr double kLogOfZero = -std::numeric_limits<double>::infinity();
// A tuned weight is a multiple of this, so that its printed value gives the same scores, and leaves
// each model a share for the words that only it knows.
constexpr int kWeightSteps = 1000;

// What two models say of a word, as multiples of exp(log_scale), which keeps them from
// underflowing.
struct Shares {
  Shares(WordScore by_network, WordScore by_ngram) {
    if (by_ngram.known && !by_network.known) by_network.log_prob = kLogOfZero;
    if (by_network.known && !by_ngram.known) by_ngram.log_prob = kLogOfZero;
    log_scale = std::max(by_network.log_prob, by_ngram.log_prob);
    if (log_scale == kLogOfZero) return;
    network = std::exp(by_network.log_prob - log_scale);
    ngram = std::exp(by_ngram.log_prob - log_scale);
  }

  double mixed(double weight) const { return (1 - weight) * network + weight * ngram; }

  double log_scale, network = 1, ngram = 1;
};

// The log-likelihood is concave in the weight, so bisection finds where it stops rising.
double best_weight(const std::vector<Shares>& words) {
  int low = 1, high = kWeightSteps - 1;
  while (low < high) {
    const int middle = (low + high) / 2;
    const double weight = (middle + 0.5) / kWeightSteps;
    double slope = 0;
    for (const Shares& word : words) slope += (word.ngram - word.network) / word.mixed(weight);
    if (slope > 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return static_cast<double>(low) / kWeightSteps;
}

}  // namespace

Interpolation::Interpolation(const std::string& arpa_path, double weight)
    : path_(arpa_path), trie_(plain_path(arpa_path), &words_), weight_(weight) {}

// The n-gram model may spell a word in another way than the text and the network do.
int32_t Interpolation::find(std::string_view given, std::string_view respelt) const {
  for (const std::string_view spelling : {given, respelt}) {
    if (const int32_t word = words_.find(spelling); has(word)) return word;
  }
  std::vector<std::string> own;
  reader_.read(given, &own);
  return own.size() == 1 ? words_.find(own[0]) : kNoWord;
}

// If the network took a word for what is another one to the n-gram model, it does not know it.
std::vector<WordScore> Interpolation::ngram_scores(ScoredLines* lines) {
  std::vector<WordScore> scores;
  size_t unknown = 0;
  for (size_t i = 0; i < lines->sentences.size(); ++i) {
    ArpaTrie::History history = trie_.start();
    for (std::string_view rest = lines->sentences[i], others = lines->respelt[i]; !rest.empty();) {
      const std::string_view given = take_field(&rest), respelt = take_field(&others);
      const int32_t word = find(given, respelt);
      if (given != respelt && word != words_.find(respelt) && has(words_.find(respelt))) {
        lines->scores[scores.size()].known = false;
      }
      const bool known = has(word);
      scores.push_back({-trie_.advance(known ? word : trie_.unk(), &history), known});
      unknown += !known;
    }
    scores.push_back({-trie_.advance(trie_.eos(), &history), true});
  }
  const size_t words = scores.size() - lines->sentences.size();
  if (!std::exchange(checked_, true) && 2 * unknown > words) {
    BUNA_WARN("{} lacks {} of {} words; is it a model of this language?", path_, unknown, words);
  }
  return scores;
}

void Interpolation::tune(LineScorer& dev) {
  std::vector<Shares> words;
  for (ScoredLines lines; dev.next(&lines);) {
    const std::vector<WordScore> ngram = ngram_scores(&lines);
    for (size_t i = 0; i < ngram.size(); ++i) words.emplace_back(lines.scores[i], ngram[i]);
  }
  if (words.empty()) fail("the dev text {} has no sentences", dev.name());
  weight_ = best_weight(words);
  double log_prob = 0;
  for (const Shares& word : words) log_prob += word.log_scale + std::log(word.mixed(weight_));
  BUNA_LOG("The best weight is --arpa-weight={}, which gives {} a perplexity of {:.2f}", weight_,
           dev.name(), std::exp(-log_prob / static_cast<double>(words.size())));
}

// A model without weight takes no part, and its words do not count as known.
void Interpolation::apply(ScoredLines* lines) {
  if (weight_ == 0) return;
  const std::vector<WordScore> ngram = ngram_scores(lines);
  size_t i = 0;
  for (std::string_view rest : lines->sentences) {
    for (bool ended = false; !ended; ++i) {
      const std::string_view word = take_field(&rest);
      ended = word.empty();
      WordScore& score = lines->scores[i];
      const Shares shares(score, ngram[i]);
      score = weight_ == 1 ? ngram[i]
                           : WordScore{shares.log_scale + std::log(shares.mixed(weight_)),
                                       score.known || ngram[i].known};
      if (std::isfinite(score.log_prob)) continue;
      fail("with --arpa-weight={}, {} has no probability: {} gives it none", weight_,
           in_quotes(ended ? "</s>" : word), path_);
    }
  }
}

}  // namespace buna
