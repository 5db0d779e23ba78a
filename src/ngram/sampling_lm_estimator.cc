#include "ngram/sampling_lm_estimator.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <utility>
#include <vector>

#include "base/error.h"
#include "io/option_checks.h"
#include "io/options.h"
#include "ngram/ngram_counts.h"
#include "text/corpora/weighted_text.h"

namespace buna {
namespace {

using Count = NgramCounts::Count;

double discounted(const Count& count, const SamplingLmOptions& options) {
  return count.sum - double{options.discounting_constant} * count.max;
}

// What the discount takes is shared evenly by all the words that can be predicted.
std::vector<float> estimate_unigram(const std::vector<Count>& word_counts,
                                    const SamplingLmOptions& options) {
  double total = 0;
  double discount = 0;
  for (const Count& count : word_counts) {
    total += count.sum;
    discount += double{options.discounting_constant} * count.max;
  }
  const double share = discount / (options.vocab_size - 2);
  std::vector<float> unigram(options.vocab_size);
  for (int word = 1; word < options.vocab_size; ++word) {
    unigram[word] = static_cast<float>((discounted(word_counts[word], options) + share) / total);
  }
  unigram[options.bos_symbol] = 0;
  return unigram;
}

std::vector<float> raise_to_power(std::vector<float> probs, float power) {
  for (float& prob : probs) prob = prob > 0 ? std::pow(prob, power) : 0;
  const double total = std::accumulate(probs.begin(), probs.end(), 0.0);
  for (float& prob : probs) prob = static_cast<float>(prob / total);
  return probs;
}

// Walks the tree of histories depth first, by sorting a shard's n-grams on one older word at a
// time. A state is pruned as soon as it is counted, so the unpruned model never exists.
class StateEstimator {
 public:
  // Adds states to `lm`. Entries are judged against `pruned`, which is either `lm` itself or, to
  // keep its histories as well, the result of an earlier pass.
  StateEstimator(const SamplingLmOptions& options, const SamplingLm& pruned, SamplingLm* lm)
      : options_(options), pruned_(pruned), lm_(*lm), counts_(options.vocab_size) {}

  void add_states(NgramCounts& counts) {
    counts.visit_shards([this](const NgramCounts::Shard& shard) { add_states(shard); });
  }

 private:
  struct Ngram {
    int32_t sort_word;
    uint32_t slot;
  };

  void add_states(const NgramCounts::Shard& shard) {
    shard_ = &shard;
    std::vector<Ngram> ngrams;
    for (size_t slot = 0; slot < shard.num_slots(); ++slot) {
      if (shard.used(slot)) ngrams.push_back({0, static_cast<uint32_t>(slot)});
    }
    add_longer_states(ngrams);
  }

  // `ngrams` are those whose history ends in history_.
  void add_longer_states(Span<Ngram> ngrams) {
    const int length = static_cast<int>(history_.size()) + 1;
    if (length == options_.order) return;
    for (Ngram& ngram : ngrams) ngram.sort_word = shard_->word(ngram.slot, length);
    std::sort(ngrams.begin(), ngrams.end(),
              [](const Ngram& a, const Ngram& b) { return a.sort_word < b.sort_word; });
    for (size_t begin = 0, end = 0; begin < ngrams.size(); begin = end) {
      const int32_t word = ngrams[begin].sort_word;
      while (end < ngrams.size() && ngrams[end].sort_word == word) ++end;
      if (word == NgramCounts::kBeforeStart) continue;
      history_.insert(history_.begin(), word);
      add_state(ngrams.subspan(begin, end - begin));
      add_longer_states(ngrams.subspan(begin, end - begin));
      history_.erase(history_.begin());
    }
  }

  void add_state(Span<const Ngram> ngrams) {
    double total = 0;
    words_.clear();
    for (const Ngram& ngram : ngrams) {
      const int32_t word = shard_->word(ngram.slot, 0);
      if (counts_[word].max == 0) words_.push_back(word);
      counts_[word].add(shard_->count(ngram.slot));
      total += shard_->count(ngram.slot).sum;
    }
    double backoff = 1;
    entries_.clear();
    for (const int32_t word : words_) {
      const double prob = discounted(std::exchange(counts_[word], {}), options_) / total;
      if (prob <= 0 || !(worth_keeping(word, prob) || is_kept_history(word))) continue;
      entries_.push_back({word, static_cast<float>(prob)});
      backoff -= prob;
    }
    if (entries_.empty()) return;
    std::sort(entries_.begin(), entries_.end(),
              [](const WordProb& a, const WordProb& b) { return a.word < b.word; });
    const SamplingLm::State state = lm_.add_state(history_);
    lm_.set_backoff(state, static_cast<float>(std::max(backoff, 0.0)));
    lm_.set_entries(state, entries_);
  }

  bool worth_keeping(int32_t word, double prob) const {
    const bool bigram = history_.size() == 1;
    const bool after_bos = bigram && history_[0] == options_.bos_symbol;
    const double factor = after_bos ? options_.bos_factor : options_.unigram_factor;
    if (prob <= factor * pruned_.unigram()[word]) return false;
    if (bigram) return true;
    const SamplingLm::State shorter = pruned_.longest_state({&history_[1], history_.size() - 1});
    return prob > options_.backoff_factor * pruned_.prob(shorter, word);
  }

  bool is_kept_history(int32_t word) {
    if (&pruned_ == &lm_) return false;
    history_.push_back(word);
    const bool found = pruned_.find_state(history_) != SamplingLm::kAbsent;
    history_.pop_back();
    return found;
  }

  const SamplingLmOptions& options_;
  const SamplingLm& pruned_;
  SamplingLm& lm_;
  const NgramCounts::Shard* shard_ = nullptr;
  std::vector<int32_t> history_;
  std::vector<Count> counts_;  // by word; zero between states
  std::vector<int32_t> words_;
  std::vector<WordProb> entries_;
};

std::string temp_directory(const SamplingLmOptions& options) {
  if (!options.temp_directory.empty()) return options.temp_directory;
  const char* const directory = std::getenv("TMPDIR");
  return directory && *directory ? directory : "/tmp";
}

}  // namespace

void SamplingLmOptions::add_to(Options& options) {
  options.add("vocab-size", &vocab_size, "The highest word id plus one; by default, words.txt's");
  options.add("ngram-order", &order, "Order of the model: 3 is a trigram");
  options.add("bos-symbol", &bos_symbol, "Id of <s>, the start of a sentence");
  options.add("eos-symbol", &eos_symbol, "Id of </s>, the end of a sentence");
  options.add("discounting-constant", &discounting_constant,
              "Occurrences taken from each n-gram, up to 1; less gives a larger model");
  options.add("unigram-factor", &unigram_factor,
              "Keep an n-gram only if it is this many times likelier than its unigram");
  options.add("bos-factor", &bos_factor, "As --unigram-factor, for the first word of a sentence");
  options.add("backoff-factor", &backoff_factor,
              "Above order 2, it must also be this many times likelier than by backing off");
  options.add("unigram-power", &unigram_power,
              "Flatten the final unigram with this power, up to 1");
  options.add("counts-megabytes", &counts_megabytes,
              "Memory for n-gram counts; the rest go to a temporary file");
  options.add("temp-dir", &temp_directory, "Where that file is made; by default, TMPDIR or /tmp");
}

void SamplingLmOptions::check() const {
  if (vocab_size < 1) fail("give --vocab-size, the highest word id plus one, or words.txt");
  require_within("ngram-order", order, 1, SamplingLm::kMaxOrder);
  require_word_id("bos-symbol", bos_symbol, vocab_size);
  require_word_id("eos-symbol", eos_symbol, vocab_size);
  if (bos_symbol == eos_symbol) fail("--bos-symbol and --eos-symbol must differ");
  require_positive("unigram-factor", unigram_factor);
  require_positive("counts-megabytes", counts_megabytes);
  require_positive("bos-factor", bos_factor);
  require_positive("backoff-factor", backoff_factor);
  for (const auto& [option, value] : {std::pair{"discounting-constant", discounting_constant},
                                      std::pair{"unigram-power", unigram_power}}) {
    require_positive(option, value);
    require_within(option, value, 0, 1);
  }
}

SamplingLm estimate_sampling_lm(const SamplingLmOptions& options, const FileName& text) {
  options.check();
  NgramCounts counts(options.order, options.bos_symbol, options.eos_symbol,
                     std::llround(std::min(options.counts_megabytes * 1e6, 1e18)),
                     temp_directory(options));
  std::vector<Count> word_counts(options.vocab_size);
  WeightedTextReader sentences(text, options.vocab_size, {{options.bos_symbol, "<s>"}});
  while (sentences.next()) {
    const float weight = sentences.weight();
    counts.add_sentence(sentences.words(), weight);
    for (const int32_t word : sentences.words()) word_counts[word].add({weight, weight});
    word_counts[options.eos_symbol].add({weight, weight});
  }

  SamplingLm lm(options.order, estimate_unigram(word_counts, options));
  StateEstimator(options, lm, &lm).add_states(counts);
  if (options.keep_histories) {
    SamplingLm pruned = std::exchange(lm, SamplingLm(options.order, lm.unigram()));
    pruned.add_prefix_states();
    StateEstimator(options, pruned, &lm).add_states(counts);
  }
  lm.set_unigram(raise_to_power(lm.unigram(), options.unigram_power));
  return lm;
}

}  // namespace buna
