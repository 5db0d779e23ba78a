// N-gram models, and the text files of a recipe.
#include <filesystem>

#include "fuzz/harness.h"
#include "io/kaldi/kaldi_reader.h"
#include "io/kaldi/kaldi_writer.h"
#include "ngram/arpa_trie.h"
#include "ngram/sampling_lm_arpa.h"
#include "rescore/boost/phrases.h"
#include "rnnlm/examples/example_pipeline.h"
#include "score/text/text_scoring.h"
#include "text/corpora/weighted_corpus.h"
#include "text/features/feature_checks.h"
#include "text/features/feature_choice.h"
#include "text/features/feature_matrix.h"
#include "text/prose/plain_text.h"
#include "text/text_encoder.h"
#include "text/words/unigram.h"

namespace buna::fuzz {
namespace {

const Vocabulary& vocabulary() {
  static const Vocabulary words = Vocabulary::from_word_list(
      plain_path(scratch_file("<s>\n</s>\n<brk>\n<unk>\na\nb\nc\nd\ne\n", "words")));
  return words;
}

void draw_samples(SamplingLm lm) {
  static const FileName text =
      plain_path(scratch_file("1 5 5 5 5 5 5 5 5 5 5 5 6 7\n0.5 5 6 8 9\n", "ids"));
  ExampleOptions options;
  options.num_chunks = 1;
  options.chunk_length = 18;
  options.num_samples = 6;
  write_examples(options, std::move(lm), text, "ark:/dev/null", {});
}

void arpa_trie(std::string_view bytes) {
  WordTable words = vocabulary().words();
  const ArpaTrie trie(file_of(bytes), &words);
  ArpaTrie::History history = trie.start();
  for (const int32_t word : {5, 5, 5, 6, 7, 8, 9, trie.unk(), trie.eos()}) {
    trie.advance(word, &history);
  }
}

void sampling_arpa(std::string_view bytes) {
  const SamplingLm lm = read_sampling_arpa(file_of(bytes), vocabulary());
  write_sampling_arpa(lm, vocabulary(), nowhere());
  draw_samples(lm);
}

void sampling_lm(std::string_view bytes) {
  const SamplingLm lm = read_kaldi_file(file_of(bytes), SamplingLm::read);
  write_kaldi_file(nowhere(), true, [&](KaldiWriter& out) { lm.write(out); });
  draw_samples(lm);
}

void sentences(std::string_view bytes) {
  for (const int32_t word : read_sentences(file_of(bytes), vocabulary()).ids) {
    BUNA_ASSERT(word >= vocabulary().unk() && word < vocabulary().size());
  }
}

// As a document, and as phrases to find in it.
void prose(std::string_view bytes) {
  const Spelling spelling(nullptr, /*characters=*/true, /*prose=*/true);
  SentenceReader reader(file_of(bytes), &spelling, SentenceReader::Layout::kDocument);
  while (reader.next_line()) continue;
  written_form(bytes);
  const Phrases phrases(read_phrases(scratch_file(bytes)));
  BUNA_ASSERT(phrases.foresee(Phrases::kStart, bytes) >= 0);
}

void weighted_ids(std::string_view bytes) {
  ExampleOptions options;
  options.vocab_size = vocabulary().size();
  options.num_chunks = 4;
  options.chunk_length = 8;
  options.min_split_context = 1;
  write_examples(options, std::nullopt, file_of(bytes), "ark:/dev/null", {});
}

void keyed_ids(std::string_view bytes) {
  static const ScoringModel model(read_model(tiny_model_directory()), false);
  Output out(nowhere());
  score_keyed_ids(model, 1, file_of(bytes), "the model", out);
}

void word_list(std::string_view bytes) {
  const Vocabulary words = Vocabulary::from_word_list(file_of(bytes));
  const std::vector<double> probs = unigram_probs(words, std::vector<double>(words.size(), 1));
  make_word_features(words, choose_features(words, probs, {}), probs);
  must_succeed([&] {
    const FileName copy = plain_path(scratch_path("copy"));
    words.write(copy);
    BUNA_ASSERT(Vocabulary::read(copy).checksum() == words.checksum());
  });
}

void features(std::string_view bytes) {
  const std::string path = scratch_file(bytes);
  const std::vector<double> probs(vocabulary().size(), 0.1);
  const SparseMatrix rows =
      make_word_features(vocabulary(), read_features(plain_path(path)), probs);
  validate_features(path);
  must_succeed([&] {
    const FileName copy = plain_path(scratch_path("copy"));
    write_word_features(copy, rows);
    read_word_features(copy, rows.cols);
  });
}

void word_features(std::string_view bytes) {
  static const std::string list = tiny_model_directory() + "/config/features.txt";
  static const Matrix table(static_cast<int>(read_features(plain_path(list)).size()), 2);
  word_embedding(read_word_features(file_of(bytes), table.rows()), table.view());
  validate_word_features(scratch_path("input"), list);
}

void unigrams(std::string_view bytes) {
  const std::vector<double> probs = read_unigram_probs(file_of(bytes), vocabulary().size());
  make_word_features(vocabulary(), choose_features(vocabulary(), probs, {}), probs);
}

void plan_corpus(std::string_view weights, std::string_view counts) {
  const std::string folder = scratch_path("text");
  if (std::filesystem::create_directory(folder)) {
    const std::string text = scratch_file("a b\n", "text/train.txt");
    std::filesystem::last_write_time(
        text, std::filesystem::last_write_time(text) - std::chrono::hours(1));
  }
  scratch_file(counts, "text/train.counts");
  const WeightedCorpus corpus(folder, scratch_file(weights));
  corpus.plan_splits(1000);
  unigram_probs(vocabulary(), corpus.counts(vocabulary(), true));
  TextDirectory(folder).all_words();
}

void data_weights(std::string_view bytes) { plan_corpus(bytes, "a 1\nb 1\n</s> 1\n"); }

void word_counts(std::string_view bytes) { plan_corpus("train 2 0.5\n", bytes); }

}  // namespace

Target text() {
  return {{'o', old_lm},      {'a', arpa_trie},     {'A', sampling_arpa}, {'s', sampling_lm},
          {'t', sentences},   {'i', weighted_ids},  {'k', keyed_ids},     {'w', word_list},
          {'f', features},    {'F', word_features}, {'u', unigrams},      {'d', data_weights},
          {'c', word_counts}, {'p', prose}};
}

}  // namespace buna::fuzz
