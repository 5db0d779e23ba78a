#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "text/corpora/sentence_spool.h"
#include "text/passages.h"
#include "text/sentences.h"
#include "text/words/vocabulary.h"

namespace buna {

class SentenceReader;

constexpr int32_t kTextVersion = 2;

struct CorpusOptions {
  std::string spool_directory = ".";  // gets a nameless file of four bytes a token
  VocabularyLimits limits;            // when no vocabulary is given
  bool characters = false;            // whether each CJK character is a word
  bool prose = false;  // whether texts are documents; a given vocabulary says that itself
  // Whether sentences follow each other, but for where a file begins or a line is blank.
  bool running_text = false;
  // 1 takes words byte for byte, and holds out sentences whatever their copies. A checkpoint that
  // was made so can only go on so.
  int32_t text_version = kTextVersion;
  bool hold_out = false;  // whether to set dev sentences aside
  double dev_share = 0.05;
  int64_t max_dev_tokens = 50'000;
  int64_t window_tokens = 4'000'000;
  // How often an epoch has each sentence of each text, on average. Empty is once for all.
  std::vector<double> weights;
  // Those of a model that is being adapted. A vocabulary made from the text starts with them.
  const Vocabulary* known_words = nullptr;
};

// Training text of any size. It is read once, kept on disk as ids, and handed back in shuffled
// windows. Memory holds the distinct words, the longest line, and 16 bytes for each block of some
// thousands of tokens. A token is a word or the end of a sentence.
class Corpus {
 public:
  // `paths` are plain or compressed files, or `-`. Without a `vocabulary`, one is made from all the
  // text, held-out sentences included. Words are read by a Spelling. A text without words, with
  // utterance ids or with no spaces between its words is an Error.
  Corpus(const std::vector<std::string>& paths, const CorpusOptions& options,
         std::optional<Vocabulary> vocabulary = std::nullopt);

  const Vocabulary& vocabulary() const { return vocabulary_; }
  // Changes with the sentences, their order or the vocabulary, but not with how files are saved.
  uint64_t fingerprint() const;

  // These leave out the held-out sentences. Counts are by word id, with one </s> a sentence.
  const std::vector<int64_t>& counts() const { return counts_; }
  int64_t sentence_count() const { return counts_[vocabulary_.eos()]; }
  // The same in an average epoch, in which the texts have their weights.
  const std::vector<double>& weighted_counts() const { return weighted_counts_; }
  int64_t token_count() const { return token_count_; }
  // Whether the word occurs once, and is not one of the known words.
  bool is_singleton(int32_t word) const { return singletons_[word]; }

  // Adds further sentences to every epoch, about `share` times as many tokens as it had. Each epoch
  // takes the next ones, round and round. They count only in the weighted counts.
  void mix_in(Sentences sentences, double share);
  uint64_t fingerprint_of_mixed_in() const;

  // With `hold_out`, sentences from all over the text, of which training has no copy; never empty.
  // A few long sentences give the end of one. A text with nothing to spare lends its beginning,
  // which stays in training, and draws a warning.
  const Sentences& dev() const { return dev_; }
  // In running text, it has runs of neighbours.
  const DocumentStarts& dev_starts() const { return dev_starts_; }
  // How many words of the text its ids spell.
  int64_t dev_words() const { return dev_words_; }
  // Makes unknown the words that are in the vocabulary only thanks to the held-out text.
  void hide_held_out_words(Sentences* sentences) const;
  // The text's first sentences, the last perhaps cut.
  Sentences beginning(int64_t max_tokens) const;
  // The fraction of `sentences` that are also training sentences. Scans the whole corpus.
  double share_in_training(const Sentences& sentences) const;

  // An epoch's windows hold every training sentence as often as its weight says. Each takes small
  // blocks from all over the text, and is shuffled. The result, which may be empty, depends on the
  // arguments alone, and threads may call this at the same time. Running text comes as passages.
  int64_t window_count() const { return window_count_; }
  void read_window(uint64_t seed, int64_t epoch, int64_t index, Sentences* window) const;

 private:
  struct Candidate;

  Vocabulary spool_new_words(const std::vector<std::string>& paths, const CorpusOptions& options);
  Vocabulary spool_known_words(const std::vector<std::string>& paths, const CorpusOptions& options,
                               Vocabulary vocabulary);
  void hold_out(const CorpusOptions& options);
  std::vector<Candidate> draw_candidates(int64_t stretches, int rounds) const;
  void count_copies(std::vector<Candidate>* candidates) const;
  void hold_out_an_end(int64_t words);
  void add_to_dev(Span<const int32_t> ids, int64_t sentence);
  void withhold(const std::unordered_set<uint64_t>& hashes);
  void weigh_counts();
  void find_singletons(const Vocabulary* known_words);
  bool next_line(SentenceReader& reader);
  void end_text() { text_ends_.push_back(spool_.added_sentences()); }
  size_t text_of(int64_t sentence) const;
  double greatest_weight_in(int64_t block) const;
  void lend_beginning(int64_t max_tokens);
  // With the vocabulary's ids, and held-out sentences too.
  void read_block(int64_t block, Sentences* sentences) const;
  // Calls visit(sentence, its number).
  template <typename Visit>
  void visit_training_sentences(int64_t block, Sentences* scratch, const Visit& visit) const;

  bool running_text_;
  // These six are filled while the vocabulary is made.
  DocumentStarts starts_;  // only of running text
  SentenceSpool spool_;
  std::optional<SentenceSpool> word_counts_;  // of each sentence, if its ids are pieces
  std::vector<int64_t> text_ends_;            // as numbers of sentences
  std::vector<int32_t> id_of_spooled_;        // empty if the spool has the vocabulary's ids
  std::vector<int64_t> counts_;
  Vocabulary vocabulary_;
  std::vector<double> weights_, weighted_counts_;
  std::vector<bool> singletons_;
  Sentences mixed_in_;
  int64_t mixed_in_a_window_ = 0;  // sentences
  Sentences dev_;
  DocumentStarts dev_starts_;
  int64_t last_in_dev_ = -1;
  std::vector<int64_t> held_out_;  // the rising numbers of the sentences that training skips
  size_t kept_words_ = 0;          // of each of those, which training has all the same
  // A word from this id on was taken into the vocabulary for having at least this count.
  int32_t first_counted_word_;
  int64_t min_count_;
  int64_t dev_words_ = 0, token_count_ = 0, window_count_ = 0;
};

}  // namespace buna
