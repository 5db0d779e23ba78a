#include "ngram/sampling_lm_arpa.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "io/output.h"
#include "ngram/arpa_reader.h"

namespace buna {
namespace {

using State = SamplingLm::State;

constexpr double kLog10OfZero = -99;

struct Ngram {
  State history;
  int32_t word;
  float prob = 0;

  bool operator<(const Ngram& other) const {
    return std::tie(history, word) < std::tie(other.history, other.word);
  }
  bool operator==(const Ngram& other) const {
    return history == other.history && word == other.word;
  }
};

float backoff_weight(const ArpaReader& arpa) {
  constexpr float kMaxLog10 = 38;  // a float's range
  const float log10 = arpa.log10_backoff();
  if (log10 > kMaxLog10)
    arpa.lines().fail("{} is too large for the logarithm of a backoff weight", log10);
  return std::pow(10.0F, log10);
}

void look_up_words(const ArpaReader& arpa, const Vocabulary& vocabulary,
                   std::vector<int32_t>* ids) {
  ids->clear();
  for (const std::string_view word : arpa.words()) {
    ids->push_back(vocabulary.find(word));
    if (ids->back() <= 0) arpa.lines().fail("{} is not a word of the word list", in_quotes(word));
  }
}

// Takes the n-grams of one order above 1, once the lower orders are in the model.
void add_entries(std::vector<Ngram>& ngrams, SamplingLm* lm) {
  std::vector<WordProb> entries;
  for (size_t i = 0; i < ngrams.size(); ++i) {
    const auto& [state, word, prob] = ngrams[i];
    const double by_backing_off = lm->backoff(state) * lm->prob(lm->parent(state), word);
    const auto own_prob = static_cast<float>(prob - by_backing_off);
    if (own_prob > 0) entries.push_back({word, own_prob});
    if (i + 1 == ngrams.size() || ngrams[i + 1].history != state) {
      lm->set_entries(state, entries);
      entries.clear();
    }
  }
}

std::string spell(const SamplingLm& lm, const Ngram& ngram, const Vocabulary& vocabulary) {
  std::string text;
  for (const int32_t word : lm.history(ngram.history)) text.append(vocabulary.word(word)) += ' ';
  return text.append(vocabulary.word(ngram.word));
}

// For each length of history, the n-grams to write.
std::vector<std::vector<Ngram>> list_ngrams(const SamplingLm& lm) {
  std::vector<std::vector<Ngram>> ngrams(lm.order());
  for (int32_t word = 1; word < lm.vocab_size(); ++word) {
    ngrams[0].push_back({SamplingLm::kEmptyHistory, word});
  }
  for (State state = 1; state < lm.num_states(); ++state) {
    const std::vector<int32_t> history = lm.history(state);
    const size_t length = history.size();
    for (const WordProb& entry : lm.entries(state)) ngrams[length].push_back({state, entry.word});
    ngrams[length - 1].push_back({lm.find_state({history.data(), length - 1}), history.back()});
  }
  for (std::vector<Ngram>& section : ngrams) {
    std::sort(section.begin(), section.end());
    section.erase(std::unique(section.begin(), section.end()), section.end());
  }
  return ngrams;
}

double to_log10(double value) { return std::max(std::log10(value), kLog10OfZero); }

}  // namespace

SamplingLm read_sampling_arpa(const FileName& name, const Vocabulary& vocabulary) {
  ArpaReader arpa(name);
  if (arpa.order() > SamplingLm::kMaxOrder) {
    arpa.lines().fail("the order, {}, is above {}", arpa.order(), SamplingLm::kMaxOrder);
  }
  SamplingLm lm(arpa.order(), {});
  std::vector<std::vector<Ngram>> ngrams(arpa.order());
  std::vector<int32_t> words;
  int vocab_size = 0;
  while (arpa.next()) {
    look_up_words(arpa, vocabulary, &words);
    const int length = static_cast<int>(words.size()) - 1;
    if (length == 0) vocab_size = std::max(vocab_size, words[0] + 1);
    const int32_t highest = *std::max_element(words.begin(), words.end());
    if (highest >= vocab_size) {
      arpa.lines().fail("{} has no unigram", in_quotes(vocabulary.word(highest)));
    }
    ngrams[length].push_back({lm.add_state({words.data(), words.size() - 1}), words.back(),
                              std::pow(10.0F, arpa.log10_prob())});
    if (arpa.log10_backoff() != 0 && length + 1 < lm.order()) {
      lm.set_backoff(lm.add_state(words), backoff_weight(arpa));
    }
  }

  if (vocab_size == 0) fail("{} has no unigrams", arpa.lines().name());
  std::vector<float> unigram(vocab_size);
  for (const Ngram& ngram : ngrams[0]) unigram[ngram.word] = ngram.prob;
  lm.set_unigram(std::move(unigram));
  for (int length = 0; length < lm.order(); ++length) {
    std::vector<Ngram>& section = ngrams[length];
    std::sort(section.begin(), section.end());
    const auto twice = std::adjacent_find(section.begin(), section.end());
    if (twice != section.end()) {
      fail("{} lists {} twice", arpa.lines().name(), in_quotes(spell(lm, *twice, vocabulary)));
    }
    if (length > 0) add_entries(section, &lm);
  }
  return lm;
}

void write_sampling_arpa(SamplingLm lm, const Vocabulary& vocabulary, const FileName& name) {
  BUNA_ASSERT(lm.vocab_size() <= vocabulary.size());
  lm.add_prefix_states();
  const std::vector<std::vector<Ngram>> ngrams = list_ngrams(lm);
  Output output(name);
  output.write("\\data\\\n");
  for (size_t i = 0; i < ngrams.size(); ++i) output.print("ngram {}={}\n", i + 1, ngrams[i].size());
  for (size_t i = 0; i < ngrams.size(); ++i) {
    output.print("\n\\{}-grams:\n", i + 1);
    for (const Ngram& ngram : ngrams[i]) {
      output.print("{:.6f}\t{}", to_log10(lm.prob(ngram.history, ngram.word)),
                   spell(lm, ngram, vocabulary));
      std::vector<int32_t> words = lm.history(ngram.history);
      words.push_back(ngram.word);
      const State state = lm.find_state(words);
      if (state != SamplingLm::kAbsent) output.print("\t{:.6f}", to_log10(lm.backoff(state)));
      output.write("\n");
    }
  }
  output.write("\n\\end\\\n");
  output.close();
}

}  // namespace buna
