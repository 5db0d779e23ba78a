#include "text/corpus.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "text/sentence_reader.h"
#include "text/text_encoder.h"

namespace buna {
namespace {

constexpr int64_t kBlocksPerWindow = 1024;
constexpr uint64_t kHoldOutSeed = 0;  // not the user's seed, so that runs share a dev set

uint64_t hash_of(Span<const int32_t> sentence) {
  return std::accumulate(sentence.begin(), sentence.end(), uint64_t{0}, mix);
}

// Utterance ids show as first words that hold a digit and have not been seen before.
class UtteranceIdDetector {
 public:
  void add(std::string_view first_word, bool is_new) {
    ++sentences_;
    if (!is_new || first_word.find_first_of("0123456789") == std::string_view::npos) return;
    if (suspects_++ == 0) example_ = first_word;
  }

  void warn(std::string_view name) const {
    if (suspects_ < 2 || 2 * suspects_ <= sentences_) return;
    BUNA_WARN("{}: {} of {} first words are new and hold a digit; {}", name, suspects_, sentences_,
              utterance_id_advice(example_));
  }

 private:
  int64_t sentences_ = 0, suspects_ = 0;
  std::string example_;
};

}  // namespace

Corpus::Corpus(const std::vector<std::string>& paths, const CorpusOptions& options,
               std::optional<Vocabulary> vocabulary)
    : spool_(options.spool_directory, options.window_tokens / kBlocksPerWindow),
      vocabulary_(vocabulary ? spool_known_words(paths, std::move(*vocabulary))
                             : spool_new_words(paths, options)),
      weights_(options.weights) {
  weights_.resize(paths.size(), 1);
  BUNA_ASSERT(!paths.empty() && options.window_tokens > 0);
  spool_.finish();
  if (spool_.sentence_count() == 0) {
    fail("there is nothing to train on: {} is empty or has only blank lines",
         paths.size() > 1  ? "every text"
         : paths[0] == "-" ? "standard input"
                           : paths[0]);
  }
  counts_[vocabulary_.eos()] = spool_.sentence_count();
  if (options.hold_out) hold_out(options);
  weigh_counts();
  find_singletons(options.known_words);
  window_count_ = std::min((token_count_ - 1) / options.window_tokens + 1, spool_.block_count());
}

Vocabulary Corpus::spool_new_words(const std::vector<std::string>& paths,
                                   const CorpusOptions& options) {
  WordTable words;
  std::vector<int64_t> counts;
  std::vector<int32_t> ids;
  for (const std::string& path : paths) {
    SentenceReader reader(plain_path(path));
    UtteranceIdDetector detector;
    while (reader.next_line()) {
      for (std::string_view text : reader.sentences()) {
        const int32_t known_before = words.size();
        ids.clear();
        while (!text.empty()) ids.push_back(words.add(take_field(&text)));
        counts.resize(words.size());
        for (const int32_t id : ids) ++counts[id];
        detector.add(words[ids[0]], ids[0] >= known_before);
        spool_.add(ids);
      }
    }
    detector.warn(reader.lines().name());
    end_text();
  }

  Vocabulary vocabulary =
      Vocabulary::from_counts(words, counts, options.limits, options.known_words);
  counts_.resize(vocabulary.size());
  id_of_spooled_.resize(words.size());
  for (int32_t spooled = 0; spooled < words.size(); ++spooled) {
    id_of_spooled_[spooled] = vocabulary.id_or_unknown(words[spooled]);
    counts_[id_of_spooled_[spooled]] += counts[spooled];
  }
  return vocabulary;
}

Vocabulary Corpus::spool_known_words(const std::vector<std::string>& paths, Vocabulary vocabulary) {
  counts_.resize(vocabulary.size());
  Sentences line;
  for (const std::string& path : paths) {
    SentenceReader reader(plain_path(path));
    TextEncoder encoder(vocabulary);
    while (reader.next_line()) {
      line.clear();
      encoder.encode_line(reader, &line);
      for (const int32_t id : line.ids) ++counts_[id];
      for (int64_t i = 0; i < line.size(); ++i) spool_.add(line[i]);
    }
    encoder.warn_of_mismatch(reader.lines().name());
    end_text();
  }
  return vocabulary;
}

// Takes one sentence at random from each of as many equal stretches of the text as are needed.
void Corpus::hold_out(const CorpusOptions& options) {
  BUNA_ASSERT(options.dev_share > 0 && options.dev_share < 0.5 && options.max_dev_tokens > 1);
  const auto tokens = static_cast<double>(spool_.token_count());
  const double budget = std::min<double>(options.dev_share * tokens, options.max_dev_tokens);
  const int64_t sentences = spool_.sentence_count();
  const int64_t stretches = std::llround(static_cast<double>(sentences) * budget / tokens);
  Random random(kHoldOutSeed);
  Sentences scratch;
  for (int64_t stretch = 0, block = -1; stretch < stretches; ++stretch) {
    const int64_t begin = stretch * sentences / stretches;
    const int64_t number = begin + random.below((stretch + 1) * sentences / stretches - begin);
    if (spool_.block_of(number) != block) {
      block = spool_.block_of(number);
      read_block(block, &scratch);
    }
    const Span<const int32_t> sentence = scratch[number - spool_.first_sentence_of(block)];
    if (static_cast<double>(dev_.tokens() + sentence.size()) > 2 * budget) continue;
    dev_.add(sentence);
    held_out_.push_back(number);
  }
  for (const int32_t id : dev_.ids) --counts_[id];
  counts_[vocabulary_.eos()] -= dev_.size();
  if (dev_.empty()) lend_beginning(options.max_dev_tokens);
}

void Corpus::lend_beginning(int64_t max_tokens) {
  BUNA_WARN("The text has no sentence to spare, so the dev figures are measured on training text");
  Sentences block;
  read_block(0, &block);
  for (int64_t i = 0; i < block.size() && dev_.tokens() + 1 < max_tokens; ++i) {
    dev_.add(
        block[i].subspan(0, std::min<size_t>(block[i].size(), max_tokens - dev_.tokens() - 1)));
  }
}

uint64_t Corpus::fingerprint() const {
  return mix(mix(spool_.checksum(), hash_of(id_of_spooled_)), vocabulary_.checksum());
}

void Corpus::read_block(int64_t block, Sentences* sentences) const {
  spool_.read_block(block, sentences);
  if (id_of_spooled_.empty()) return;
  for (int32_t& id : sentences->ids) id = id_of_spooled_[id];
}

template <typename Visit>
void Corpus::visit_training_sentences(int64_t block, Sentences* scratch, const Visit& visit) const {
  read_block(block, scratch);
  const int64_t first = spool_.first_sentence_of(block);
  auto skipped = std::lower_bound(held_out_.begin(), held_out_.end(), first);
  for (int64_t i = 0; i < scratch->size(); ++i) {
    if (skipped != held_out_.end() && *skipped == first + i) {
      ++skipped;
    } else {
      visit((*scratch)[i], first + i);
    }
  }
}

size_t Corpus::text_of(int64_t sentence) const {
  return std::upper_bound(text_ends_.begin(), text_ends_.end(), sentence) - text_ends_.begin();
}

double Corpus::greatest_weight_in(int64_t block) const {
  return *std::max_element(&weights_[text_of(spool_.first_sentence_of(block))],
                           &weights_[text_of(spool_.first_sentence_of(block + 1) - 1)] + 1);
}

void Corpus::weigh_counts() {
  weighted_counts_.assign(counts_.begin(), counts_.end());
  if (std::any_of(weights_.begin(), weights_.end(), [](double weight) { return weight != 1; })) {
    std::fill(weighted_counts_.begin(), weighted_counts_.end(), 0);
    Sentences scratch;
    for (int64_t block = 0; block < spool_.block_count(); ++block) {
      visit_training_sentences(block, &scratch, [&](Span<const int32_t> sentence, int64_t number) {
        const double weight = weights_[text_of(number)];
        for (const int32_t id : sentence) weighted_counts_[id] += weight;
        weighted_counts_[vocabulary_.eos()] += weight;
      });
    }
  }
  token_count_ = std::max<int64_t>(
      std::llround(std::accumulate(weighted_counts_.begin(), weighted_counts_.end(), 0.0)), 1);
}

void Corpus::find_singletons(const Vocabulary* known_words) {
  singletons_.resize(counts_.size());
  for (int32_t id = 0; id < vocabulary_.size(); ++id) {
    singletons_[id] = counts_[id] == 1 && id != vocabulary_.eos() &&
                      !(known_words && known_words->find(vocabulary_.word(id)) != kNoWord);
  }
}

double Corpus::share_in_training(const Sentences& sentences) const {
  if (sentences.empty()) return 0;
  std::unordered_map<uint64_t, int64_t> unseen;  // the number of sentences with each hash
  for (int64_t i = 0; i < sentences.size(); ++i) ++unseen[hash_of(sentences[i])];
  int64_t seen = 0;
  Sentences scratch;
  for (int64_t block = 0; block < spool_.block_count(); ++block) {
    visit_training_sentences(block, &scratch, [&](Span<const int32_t> sentence, int64_t) {
      const auto found = unseen.find(hash_of(sentence));
      if (found != unseen.end()) seen += std::exchange(found->second, 0);
    });
  }
  return static_cast<double>(seen) / static_cast<double>(sentences.size());
}

// Each run of window_count() blocks is dealt out to the windows, starting at a random one. A
// text of weight 2.5 is dealt three times, and the third takes a random half of its sentences.
void Corpus::read_window(uint64_t seed, int64_t epoch, int64_t index, Sentences* window) const {
  BUNA_ASSERT(index >= 0 && index < window_count_);
  const uint64_t epoch_seed = mix(mix(seed, 0), epoch);
  Random dealer(epoch_seed);
  Sentences in_order, scratch;
  in_order.ids.reserve(token_count_ / window_count_);
  const double most = *std::max_element(weights_.begin(), weights_.end());
  for (int deal = 0; deal < most; ++deal) {
    for (int64_t run = 0; run < spool_.block_count(); run += window_count_) {
      const int64_t block = run + (index + dealer.below(window_count_)) % window_count_;
      if (block >= spool_.block_count() || greatest_weight_in(block) <= deal) continue;
      visit_training_sentences(block, &scratch, [&](Span<const int32_t> sentence, int64_t number) {
        const double chance = weights_[text_of(number)] - deal;
        if (chance >= 1 || Random(mix(~epoch_seed, number)).uniform() < chance)
          in_order.add(sentence);
      });
    }
  }
  std::vector<int64_t> order(in_order.size());
  std::iota(order.begin(), order.end(), 0);
  Random(mix(epoch_seed, index)).shuffle(order);
  window->clear();
  window->ids.reserve(in_order.ids.size());
  for (const int64_t i : order) window->add(in_order[i]);
}

}  // namespace buna
