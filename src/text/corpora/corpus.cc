#include "text/corpora/corpus.h"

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
constexpr int kHoldOutRounds = 3;
constexpr int64_t kRunSentences = 16;  // of running text, held out or left to chance together
// A passage's limit is drawn from half of this to all of it, so that each epoch cuts elsewhere.
constexpr int64_t kPassageTokens = 128;
constexpr int64_t kLeastHeldOutEnd = 20;  // words
constexpr uint64_t kHoldOutSeed = 0;      // not the user's seed, so that runs share a dev set

uint64_t hash_of(Span<const int32_t> sentence) {
  return std::accumulate(sentence.begin(), sentence.end(), uint64_t{0}, mix);
}

}  // namespace

struct Corpus::Candidate {
  int64_t number;
  std::vector<int32_t> ids;
  int64_t copies = 1;  // itself included
};

Corpus::Corpus(const std::vector<std::string>& paths, const CorpusOptions& options,
               std::optional<Vocabulary> vocabulary)
    : running_text_(options.running_text),
      spool_(options.spool_directory, options.window_tokens / kBlocksPerWindow),
      vocabulary_(vocabulary ? spool_known_words(paths, options, std::move(*vocabulary))
                             : spool_new_words(paths, options)),
      weights_(options.weights),
      first_counted_word_(options.known_words ? options.known_words->size() : 0),
      min_count_(id_of_spooled_.empty() || options.text_version == 1 ? 0
                                                                     : options.limits.min_count) {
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

bool Corpus::next_line(SentenceReader& reader) {
  const bool more = reader.next_line();
  if (running_text_ && reader.sentences().empty()) starts_.add(spool_.added_sentences());
  return more;
}

Vocabulary Corpus::spool_new_words(const std::vector<std::string>& paths,
                                   const CorpusOptions& options) {
  WordTable words;
  std::vector<int64_t> counts;
  std::vector<int32_t> ids;
  const Spelling spelling(options.known_words, options.characters, options.prose);
  const bool verbatim = options.text_version == 1;
  const auto read = [&](SentenceReader& reader) {
    reader.show_progress();
    UnspacedTextCheck spaces(reader.lines().name());
    ProseCheck prose;
    while (next_line(reader)) {
      if (!options.prose) prose.add(reader.lines().line());
      for (std::string_view text : reader.sentences()) {
        if (!verbatim) spaces.add(text);
        ids.clear();
        while (!text.empty()) ids.push_back(words.add(take_field(&text)));
        counts.resize(words.size());
        for (const int32_t id : ids) ++counts[id];
        spool_.add(ids);
      }
    }
    spaces.judge();
    prose.suggest_flag(reader.lines().name());
  };
  for (const std::string& path : paths) {
    read_training_text(path, verbatim ? nullptr : &spelling, options.spool_directory, read);
    end_text();
  }

  Vocabulary vocabulary =
      Vocabulary::from_counts(words, counts, options.limits, options.known_words);
  vocabulary.set_reads_prose(options.prose);
  counts_.resize(vocabulary.size());
  id_of_spooled_.resize(words.size());
  for (int32_t spooled = 0; spooled < words.size(); ++spooled) {
    id_of_spooled_[spooled] = vocabulary.id_or_unknown(words[spooled]);
    counts_[id_of_spooled_[spooled]] += counts[spooled];
  }
  return vocabulary;
}

Vocabulary Corpus::spool_known_words(const std::vector<std::string>& paths,
                                     const CorpusOptions& options, Vocabulary vocabulary) {
  counts_.resize(vocabulary.size());
  if (vocabulary.subwords() && options.hold_out) {
    word_counts_.emplace(options.spool_directory, kBlocksPerWindow);
  }
  const Spelling spelling(vocabulary);
  Sentences line;
  std::vector<std::string_view> words;
  TextEncoder encoder(vocabulary);
  const auto read = [&](SentenceReader& reader) {
    reader.show_progress();
    ProseCheck prose;
    while (next_line(reader)) {
      if (!vocabulary.reads_prose()) prose.add(reader.lines().line());
      line.clear();
      encoder.encode_line(reader, &line);
      for (const int32_t id : line.ids) ++counts_[id];
      for (int64_t i = 0; i < line.size(); ++i) {
        spool_.add(line[i]);
        if (!word_counts_) continue;
        split_fields(reader.sentences()[i], &words);
        const auto count = static_cast<int32_t>(words.size());
        word_counts_->add({&count, 1});
      }
    }
    encoder.warn_of_mismatch(reader.lines().name());
    encoder.begin_text();
    prose.suggest_flag(reader.lines().name());
  };
  for (const std::string& path : paths) {
    read_training_text(path, options.text_version == 1 ? nullptr : &spelling,
                       options.spool_directory, read);
    end_text();
  }
  if (word_counts_) word_counts_->finish();
  return vocabulary;
}

// A sentence takes its copies with it. Those with the fewest go first, since a model that had never
// met a common sentence would be the worse for it.
void Corpus::hold_out(const CorpusOptions& options) {
  BUNA_ASSERT(options.dev_share > 0 && options.dev_share < 0.5 && options.max_dev_tokens > 1);
  const auto tokens = static_cast<double>(spool_.token_count());
  const auto sentences = static_cast<double>(spool_.sentence_count());
  const double budget = std::min<double>(options.dev_share * tokens, options.max_dev_tokens);
  const int64_t stretches = std::llround(sentences * budget / tokens);
  const bool minds_copies = options.text_version > 1;
  std::vector<Candidate> candidates = draw_candidates(stretches, minds_copies ? kHoldOutRounds : 1);
  if (minds_copies) count_copies(&candidates);
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.copies < b.copies; });

  std::unordered_set<uint64_t> hashes;
  int64_t lost_sentences = 0, lost_tokens = 0;
  for (const auto& [number, ids, copies] : candidates) {
    const auto length = static_cast<int64_t>(ids.size());
    if (dev_.size() == stretches || lost_sentences > options.dev_share * sentences) break;
    if (dev_.tokens() + length > 2 * budget ||
        lost_tokens + copies * length > 2 * options.dev_share * tokens) {
      continue;
    }
    if (!minds_copies) {
      held_out_.push_back(number);
      for (const int32_t id : ids) --counts_[id];
      --counts_[vocabulary_.eos()];
    } else if (!hashes.insert(hash_of(ids)).second) {
      continue;
    }
    add_to_dev(ids, number);
    lost_sentences += copies;
    lost_tokens += copies * (length + 1);
  }
  if (!hashes.empty()) withhold(hashes);
  if (dev_.empty() && minds_copies) hold_out_an_end(static_cast<int64_t>(budget));
  if (dev_.empty()) lend_beginning(options.max_dev_tokens);
}

// Each round takes one sentence at random from each of so many equal stretches of the text, or a
// run from as many together. The later rounds are spares, and are shuffled so that the first few
// come from all over it too.
std::vector<Corpus::Candidate> Corpus::draw_candidates(int64_t stretches, int rounds) const {
  const int64_t sentences = spool_.sentence_count();
  Random random(kHoldOutSeed);
  std::vector<Candidate> candidates;
  Sentences scratch;
  const int64_t run = running_text_ ? kRunSentences : 1;
  for (int64_t drawn = 0, block = -1, number = 0; drawn < rounds * stretches; ++drawn, ++number) {
    if (const int64_t stretch = drawn % stretches; stretch % run == 0) {
      const int64_t count = std::min(run, stretches - stretch);
      const int64_t begin = stretch * sentences / stretches;
      number = begin + random.below((stretch + count) * sentences / stretches - begin - count + 1);
    }
    if (spool_.block_of(number) != block) {
      block = spool_.block_of(number);
      read_block(block, &scratch);
    }
    const Span<const int32_t> ids = scratch[number - spool_.first_sentence_of(block)];
    candidates.push_back({number, {ids.begin(), ids.end()}});
  }
  Span<Candidate> spares(candidates.data() + stretches, candidates.size() - stretches);
  random.shuffle(spares);
  return candidates;
}

void Corpus::count_copies(std::vector<Candidate>* candidates) const {
  std::unordered_map<uint64_t, int64_t> copies;
  for (const Candidate& candidate : *candidates) copies[hash_of(candidate.ids)] = 0;
  Sentences scratch;
  for (int64_t block = 0; block < spool_.block_count(); ++block) {
    visit_training_sentences(block, &scratch, [&](Span<const int32_t> sentence, int64_t) {
      const auto found = copies.find(hash_of(sentence));
      if (found != copies.end()) ++found->second;
    });
  }
  for (Candidate& candidate : *candidates) candidate.copies = copies[hash_of(candidate.ids)];
}

// Of the longest sentence in the first block.
void Corpus::hold_out_an_end(int64_t words) {
  Sentences block;
  read_block(0, &block);
  int64_t longest = 0;
  for (int64_t i = 1; i < block.size(); ++i) {
    if (block[i].size() > block[longest].size()) longest = i;
  }
  const Span<const int32_t> sentence = block[longest];
  words = std::min(words - 1, static_cast<int64_t>(sentence.size()) / 4);
  if (words < kLeastHeldOutEnd) return;
  kept_words_ = sentence.size() - words;
  add_to_dev(sentence.subspan(kept_words_, words), longest);
  withhold({hash_of(sentence)});
}

void Corpus::lend_beginning(int64_t max_tokens) {
  BUNA_WARN("The text has no sentence to spare, so the dev figures are measured on training text");
  const Sentences lent = beginning(max_tokens);
  for (int64_t i = 0; i < lent.size(); ++i) add_to_dev(lent[i], i);
}

// `ids` are all or part of that sentence. A part is taken to have its share of the words.
void Corpus::add_to_dev(Span<const int32_t> ids, int64_t sentence) {
  if (std::exchange(last_in_dev_, sentence) + 1 != sentence || starts_.has(sentence))
    dev_starts_.add(dev_.size());
  dev_.add(ids);
  if (!word_counts_) {
    dev_words_ += static_cast<int64_t>(ids.size());
    return;
  }
  Sentences scratch;
  const auto entry = [&](const SentenceSpool& spool) {
    const int64_t block = spool.block_of(sentence);
    spool.read_block(block, &scratch);
    return scratch[sentence - spool.first_sentence_of(block)];
  };
  const int64_t words = entry(*word_counts_)[0];
  dev_words_ +=
      words * static_cast<int64_t>(ids.size()) / static_cast<int64_t>(entry(spool_).size());
}

// Takes the sentences with these hashes out of training, but for their first kept_words_.
void Corpus::withhold(const std::unordered_set<uint64_t>& hashes) {
  std::vector<int64_t> numbers;
  Sentences scratch;
  for (int64_t block = 0; block < spool_.block_count(); ++block) {
    visit_training_sentences(block, &scratch, [&](Span<const int32_t> sentence, int64_t number) {
      if (hashes.count(hash_of(sentence)) == 0) return;
      numbers.push_back(number);
      for (size_t i = kept_words_; i < sentence.size(); ++i) --counts_[sentence[i]];
      if (kept_words_ == 0) --counts_[vocabulary_.eos()];
    });
  }
  held_out_ = std::move(numbers);
}

void Corpus::hide_held_out_words(Sentences* sentences) const {
  for (int32_t& id : sentences->ids) {
    if (id >= first_counted_word_ && counts_[id] < min_count_) id = vocabulary_.unk();
  }
}

Sentences Corpus::beginning(int64_t max_tokens) const {
  Sentences block, first;
  read_block(0, &block);
  for (int64_t i = 0; i < block.size() && first.tokens() + 1 < max_tokens; ++i) {
    first.add(
        block[i].subspan(0, std::min<size_t>(block[i].size(), max_tokens - first.tokens() - 1)));
  }
  return first;
}

uint64_t Corpus::fingerprint() const {
  const uint64_t words =
      mix(mix(spool_.checksum(), hash_of(id_of_spooled_)), vocabulary_.checksum());
  return std::accumulate(starts_.numbers.begin(), starts_.numbers.end(), words, mix);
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
      if (kept_words_ > 0) visit((*scratch)[i].subspan(0, kept_words_), first + i);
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

void Corpus::mix_in(Sentences sentences, double share) {
  if (sentences.empty()) return;
  mixed_in_ = std::move(sentences);
  const double sentences_a_token = static_cast<double>(mixed_in_.size()) / mixed_in_.tokens();
  mixed_in_a_window_ = std::llround(share * token_count_ / window_count_ * sentences_a_token);
  const double weight = static_cast<double>(mixed_in_a_window_ * window_count_) / mixed_in_.size();
  for (const int32_t id : mixed_in_.ids) weighted_counts_[id] += weight;
  weighted_counts_[vocabulary_.eos()] += weight * mixed_in_.size();
  token_count_ += std::llround(weight * mixed_in_.tokens());
}

uint64_t Corpus::fingerprint_of_mixed_in() const { return hash_of(mixed_in_.ids); }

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
  int64_t last = -1, limit = 0;
  const auto take = [&](Span<const int32_t> sentence, int64_t number) {
    if (!running_text_) return in_order.add(sentence);
    if (std::exchange(last, number) + 1 != number || starts_.has(number)) limit = 0;
    if (add_to_passage(sentence, vocabulary_.eos(), limit, &in_order)) return;
    limit = kPassageTokens - static_cast<int64_t>(mix(epoch_seed, number) % (kPassageTokens / 2));
  };
  const int64_t together = running_text_ ? kRunSentences : 1;
  for (int deal = 0; deal < most; ++deal) {
    for (int64_t run = 0; run < spool_.block_count(); run += window_count_) {
      const int64_t block = run + (index + dealer.below(window_count_)) % window_count_;
      if (block >= spool_.block_count() || greatest_weight_in(block) <= deal) continue;
      visit_training_sentences(block, &scratch, [&](Span<const int32_t> sentence, int64_t number) {
        const double chance = weights_[text_of(number)] - deal;
        if (chance >= 1 || Random(mix(~epoch_seed, number / together)).uniform() < chance)
          take(sentence, number);
      });
    }
  }
  for (int64_t i = 0; i < mixed_in_a_window_; ++i) {
    in_order.add(
        mixed_in_[((epoch * window_count_ + index) * mixed_in_a_window_ + i) % mixed_in_.size()]);
  }
  std::vector<int64_t> order(in_order.size());
  std::iota(order.begin(), order.end(), 0);
  Random(mix(epoch_seed, index)).shuffle(order);
  window->clear();
  window->ids.reserve(in_order.ids.size());
  for (const int64_t i : order) window->add(in_order[i]);
}

}  // namespace buna
