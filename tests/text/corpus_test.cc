// From a user's text and word list to shuffled ids.
#include "text/corpora/corpus.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "support/errors.h"
#include "support/temp_dir.h"
#include "text/features/spelling_neighbours.h"
#include "text/text_encoder.h"

namespace buna {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Lines = std::vector<std::string>;

Lines words_of(const Vocabulary& vocabulary) {
  Lines words(vocabulary.size());
  for (int32_t id = 0; id < vocabulary.size(); ++id) words[id] = vocabulary.word(id);
  return words;
}

Lines spell(const Sentences& sentences, const Vocabulary& vocabulary) {
  Lines lines(sentences.size());
  for (int64_t i = 0; i < sentences.size(); ++i) {
    for (const int32_t id : sentences[i]) lines[i].append(vocabulary.word(id)).push_back(' ');
    lines[i].pop_back();
  }
  return lines;
}

Lines window_of(const Corpus& corpus, uint64_t seed, int64_t epoch, int64_t index) {
  Sentences window;
  corpus.read_window(seed, epoch, index, &window);
  return spell(window, corpus.vocabulary());
}

class TextTest : public testing::Test {
 protected:
  void SetUp() override { options.spool_directory = dir.path(""); }

  FileName file(std::string_view content) { return plain_path(dir.write("text", content)); }
  Vocabulary listed(std::string_view list) { return Vocabulary::from_word_list(file(list)); }
  Corpus corpus_of(std::string_view text) { return {{dir.write("text", text)}, options}; }
  Lines sentences_in(std::string_view text) {
    const Vocabulary vocabulary = listed("a\nb\n<b>\na<s>\n");
    return spell(read_sentences(file(text), vocabulary), vocabulary);
  }
  std::string mismatch(std::string_view list, std::string_view text) {
    const Vocabulary vocabulary = listed(list);
    TextEncoder encoder(vocabulary);
    Sentences sentences;
    for (SentenceReader reader(file(text)); reader.next_line();) {
      encoder.encode_line(reader, &sentences);
    }
    return encoder.mismatch();
  }
  // Sentence i ends in the word i.
  static std::string numbered_text(int count) {
    std::string text;
    for (int i = 0; i < count; ++i) text += fmt::format("a {}{}\n", i % 3 ? "" : "b b ", i);
    return text;
  }
  static int number_of(const std::string& line) { return std::stoi(line.substr(line.rfind(' '))); }

  TempDir dir;
  CorpusOptions options;
};

TEST_F(TextTest, FindsSentences) {
  EXPECT_THAT(sentences_in("<s> a\tb </s>\r\n\n <s> </s>\nb </s> <b> a<s> c <UNK>"),
              ElementsAre("a b", "b", "<b> a<s> <unk> <unk>"));
  EXPECT_REFUSED(sentences_in("a\na </s> <s> b\n"), "text:2: <s> may only start a line");
  EXPECT_REFUSED(sentences_in("a <brk>\n"), "text:1: <brk> is reserved");
  EXPECT_REFUSED(sentences_in("<eps>\n"), "text:1: <eps> is reserved");
}

TEST_F(TextTest, ShowsBlankLines) {
  std::vector<size_t> counts;
  for (SentenceReader reader(file("a\n \nb </s> c\n")); reader.next_line();) {
    counts.push_back(reader.sentences().size());
  }
  EXPECT_THAT(counts, ElementsAre(1, 0, 2));
}

TEST_F(TextTest, ReadsWordLists) {
  const Lines want = {"<eps>", "b", "<UNK>", "a", "<s>", "</s>", "<brk>"};
  for (const char* list :
       {"b\n<UNK>\n\na\nb\n", "<eps> 0\r\nb\t1\r\na 3\r\n<UNK> 2", "b 1\n<UNK> 2\na 3"}) {
    EXPECT_EQ(words_of(listed(list)), want) << list;
  }
  const Vocabulary vocabulary = listed("b\n<UNK>\na\n");
  EXPECT_EQ(vocabulary.id_or_unknown("<unk>"), 2);
  vocabulary.write(plain_path(dir.path("words")));
  EXPECT_EQ(Vocabulary::read(plain_path(dir.path("words"))).checksum(), vocabulary.checksum());
  EXPECT_NE(listed("a\n<UNK>\nb\n").checksum(), vocabulary.checksum());
}

TEST_F(TextTest, RefusesBadWordLists) {
  EXPECT_REFUSED(listed("a 1\nb 3\n"), "text:2: 'b' has id 3");
  EXPECT_REFUSED(listed("a 1\nb 1\n"), "'a' has it too");
  EXPECT_REFUSED(listed("a 1\na 2\n"), "text:2: 'a' is also on line 1");
  EXPECT_REFUSED(listed("a 0\n"), "text:1: id 0 is for <eps>");
  EXPECT_REFUSED(listed("a\nb c\n"), "text:2: expected one word");
  EXPECT_REFUSED(listed("\n"), "lists no words");
  EXPECT_REFUSED(Vocabulary::read(file("<eps> 0\n<s> 1\n")), "text: the vocabulary lacks </s>");
}

TEST_F(TextTest, NeedsAnUnknownWordForNewWords) {
  const std::string table = "<eps> 0\n<s> 1\n</s> 2\n<brk> 3\n[oov] 4\n";
  EXPECT_EQ(Vocabulary::read(file(table), "[oov]").id_or_unknown("a"), 4);
  const Vocabulary closed = Vocabulary::read(file(table));
  EXPECT_REFUSED(read_sentences(file("\na"), closed), "text:2: 'a' is not in the vocabulary");
}

TEST_F(TextTest, NamesTheCauseOfAMismatch) {
  EXPECT_EQ(mismatch("a\nb\n", "a b c\n<UNK> b\n<UNK> <UNK>\n"), "");
  EXPECT_THAT(mismatch("a\n\u00e9\n", "A \u00c9 \u00c9\n"), HasSubstr("the text has upper case"));
  EXPECT_THAT(mismatch("A\n", "a a\n"), HasSubstr("the text has lower case"));
  EXPECT_THAT(mismatch("a\n", "u1 a\nu2 a a\n"), HasSubstr("utterance ids, such as 'u1'"));
  EXPECT_THAT(mismatch("a\n", "x y z\n"), HasSubstr("3 of 3 words"));
}

TEST_F(TextTest, RefusesUtteranceIdsInTrainingText) {
  EXPECT_EQ(corpus_of("1990 a\n1991 b\nc 2\n").sentence_count(), 3);
  EXPECT_EQ(corpus_of("<s> utt-1 a\n<s> utt-2 b\n").sentence_count(), 2);
  EXPECT_REFUSED(corpus_of("utt-1 a\nutt-2 b\nutt-3 a\n"),
                 "start with utterance ids, such as 'utt-1'");
  EXPECT_REFUSED(corpus_of("a (u1)\nb (u2)\n"), "end with utterance ids, such as '(u1)'");
}

TEST_F(TextTest, HoldsOutRareSentencesWithTheirCopies) {
  options.hold_out = true;
  std::string text = numbered_text(1000) + numbered_text(1000);
  for (int i = 0; i < 2000; ++i) text += "yes\n";
  const Corpus corpus = corpus_of(text);
  EXPECT_NEAR(corpus.dev().size(), 100, 1);
  EXPECT_EQ(corpus.share_in_training(corpus.dev()), 0);
  EXPECT_EQ(corpus.sentence_count(), 4000 - 2 * corpus.dev().size());
  EXPECT_EQ(window_of(corpus, 1, 0, 0).size(), corpus.sentence_count());
  EXPECT_EQ(corpus.counts()[corpus.vocabulary().find("yes")], 2000);

  Sentences dev = corpus.dev();
  corpus.hide_held_out_words(&dev);
  EXPECT_THAT(spell(dev, corpus.vocabulary()),
              testing::Each(testing::AnyOf("a <unk>", "a b b <unk>")));
}

TEST_F(TextTest, CountsWordsOfSeveralTexts) {
  const Lines paths = {dir.write("1", "c b <UNK>\n\nd\n"), dir.write("2", "d b a </s> c d")};
  const Corpus all(paths, options);
  EXPECT_THAT(words_of(all.vocabulary()),
              ElementsAre("<eps>", "<s>", "</s>", "<brk>", "<unk>", "d", "b", "c", "a"));
  EXPECT_THAT(all.counts(), ElementsAre(0, 0, 4, 0, 1, 3, 2, 2, 1));
  EXPECT_EQ(all.token_count(), 13);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(dir.path("")), {}), 2);

  options.limits.min_count = 2;
  EXPECT_THAT(Corpus(paths, options).counts(), ElementsAre(0, 0, 4, 0, 2, 3, 2, 2));
  options.limits.max_size = 6;
  EXPECT_THAT(Corpus(paths, options).counts(), ElementsAre(0, 0, 4, 0, 6, 3));
  EXPECT_THAT(window_of(Corpus(paths, options, listed("b\nc\nd\n")), 1, 0, 0),
              testing::UnorderedElementsAre("c b <unk>", "d", "d b <unk>", "c d"));
}

TEST_F(TextTest, FingerprintsSentencesNotBytes) {
  const uint64_t fingerprint = corpus_of("a b\nb\n").fingerprint();
  EXPECT_EQ(corpus_of("<s> a  b </s>\r\n\r\nb").fingerprint(), fingerprint);
  for (const char* other : {"b\na b\n", "a\nb b\n", "c b\nb\n", "b a\na\n"}) {
    EXPECT_NE(corpus_of(other).fingerprint(), fingerprint) << other;
  }
}

TEST_F(TextTest, RunningTextComesInPassagesOfNeighboursAndIsHeldOutInRuns) {
  constexpr int kLines = 4000, kInDocument = 100;
  std::string text;
  for (int i = 0; i < kLines; ++i)
    text += fmt::format("{}line {}\n", i % kInDocument == 0 ? "\n" : "", i);
  options.running_text = options.hold_out = true;
  const Corpus corpus = corpus_of(text);
  EXPECT_LT(8 * corpus.dev_starts().numbers.size(), corpus.dev().size());

  Sentences window;
  corpus.read_window(1, 0, 0, &window);
  EXPECT_EQ(window.tokens(), corpus.token_count());
  EXPECT_LT(window.size(), kLines / 15);
  for (int64_t i = 0; i < window.size(); ++i) {
    const Span<const int32_t> passage = window[i];
    EXPECT_LT(passage.size(), 128);
    const auto number = [&](size_t at) {
      return std::stoi(std::string(corpus.vocabulary().word(passage[at])));
    };
    for (size_t at = 4; at < passage.size(); at += 3) {
      ASSERT_EQ(passage[at - 2], corpus.vocabulary().eos());
      ASSERT_EQ(number(at), number(at - 3) + 1);
      ASSERT_NE(number(at) % kInDocument, 0);
    }
  }
}

TEST_F(TextTest, CoversEverySentenceOnceAnEpoch) {
  constexpr int kCount = 5000;
  options.hold_out = true;
  options.window_tokens = 4096;
  const Corpus corpus = corpus_of(numbered_text(kCount));
  ASSERT_EQ(corpus.window_count(), 5);
  EXPECT_EQ(corpus.dev().size(), kCount / 20);
  EXPECT_EQ(corpus.sentence_count(), kCount - kCount / 20);

  std::vector<Lines> parts = {spell(corpus.dev(), corpus.vocabulary())};
  for (int64_t index = 0; index < 5; ++index) parts.push_back(window_of(corpus, 7, 3, index));
  std::vector<int> times_seen(kCount);
  for (const Lines& part : parts) {
    std::set<int> tenths;
    for (const std::string& line : part) {
      ++times_seen[number_of(line)];
      tenths.insert(number_of(line) * 10 / kCount);
    }
    EXPECT_EQ(tenths.size(), 10);
  }
  EXPECT_THAT(times_seen, testing::Each(1));

  const Lines& window = parts[1];
  double rises = 0;
  for (size_t i = 1; i < window.size(); ++i)
    rises += number_of(window[i]) > number_of(window[i - 1]);
  EXPECT_NEAR(rises / window.size(), 0.5, 0.05);
  EXPECT_EQ(window_of(corpus, 7, 3, 0), window);
  EXPECT_NE(window_of(corpus, 7, 4, 0), window);
  EXPECT_NE(window_of(corpus, 8, 3, 0), window);
}

TEST_F(TextTest, CapsTheDevSetAndReportsOverlap) {
  options.hold_out = true;
  options.max_dev_tokens = 100;
  const Corpus corpus = corpus_of(numbered_text(3000));
  EXPECT_NEAR(corpus.dev().tokens(), 100, 20);
  EXPECT_EQ(corpus.token_count() + corpus.dev().tokens(), 11'000);
  EXPECT_EQ(corpus.share_in_training(corpus.dev()), 0);
  options.hold_out = false;
  const Corpus small = corpus_of("a b\nb\nb\n");
  EXPECT_EQ(small.share_in_training(read_sentences(file("b\nb a\nb\na b"), small.vocabulary())),
            0.75);
}

TEST_F(TextTest, TrainsOnTinyAndOneLineTexts) {
  options.hold_out = true;
  EXPECT_REFUSED(corpus_of(" \n<s> </s>\n"), "nothing to train on");
  const Corpus tiny = corpus_of("a b");
  EXPECT_THAT(window_of(tiny, 1, 0, 0), ElementsAre("a b"));
  EXPECT_EQ(tiny.share_in_training(tiny.dev()), 1);

  std::string line;
  for (int i = 0; i < 1'000'000; ++i) line += "a ";
  options.window_tokens = 1000;
  const Corpus one_line = corpus_of(line);
  EXPECT_EQ(one_line.window_count(), 1);
  EXPECT_EQ(one_line.token_count(), 1'000'001 - one_line.dev().ids.size());
  EXPECT_EQ(window_of(one_line, 1, 0, 0)[0].size(), 2 * one_line.token_count() - 3);
  EXPECT_EQ(one_line.dev().tokens(), options.max_dev_tokens);
}

TEST_F(TextTest, TextsAppearAsOftenAsTheirWeightsSay) {
  std::vector<std::string> paths;
  for (const std::string name : {"a", "b", "c"}) {
    std::string text;
    for (int line = 0; line < 400; ++line) text += name + "\n";
    paths.push_back(dir.write(name, text));
  }
  options.weights = {0.25, 1, 2.5};
  options.window_tokens = 1000;
  const Corpus corpus(paths, options);
  EXPECT_EQ(corpus.token_count(), 3000);
  EXPECT_EQ(corpus.weighted_counts()[corpus.vocabulary().find("c")], 1000);
  Lines epoch;
  for (int64_t index = 0; index < corpus.window_count(); ++index) {
    const Lines window = window_of(corpus, 1, 0, index);
    EXPECT_NEAR(static_cast<double>(window.size()), 500, 100);
    epoch.insert(epoch.end(), window.begin(), window.end());
  }
  const auto seen = [&](const char* word) {
    return static_cast<double>(std::count(epoch.begin(), epoch.end(), word));
  };
  EXPECT_NEAR(seen("a"), 100, 30);
  EXPECT_EQ(seen("b"), 400);
  EXPECT_NEAR(seen("c"), 1000, 35);
}

TEST_F(TextTest, KnownWordsKeepTheirIdsAndAreNeverSingletons) {
  const Vocabulary known =
      Vocabulary::read(file("<eps> 0\nold 1\n[?] 2\n</s> 3\n<s> 4\n<brk> 5\n"), "[?]");
  options.known_words = &known;
  const Corpus corpus({dir.write("text", "new old twice twice\n")}, options);
  EXPECT_THAT(words_of(corpus.vocabulary()),
              ElementsAre("<eps>", "old", "[?]", "</s>", "<s>", "<brk>", "twice", "new"));
  EXPECT_EQ(corpus.vocabulary().unk(), 2);
  EXPECT_FALSE(corpus.is_singleton(1));
  EXPECT_TRUE(corpus.is_singleton(7));
}

TEST_F(TextTest, ANewWordIsEmbeddedLikeThoseSpeltLikeIt) {
  const Vocabulary known = listed("walking\nrivers\n");
  Matrix embeddings(known.size(), 2);
  embeddings(known.find("walking"), 0) = embeddings(known.find("rivers"), 1) = 1;
  const Matrix guessed = embed_by_spelling({"talking", "river", "xyz"}, known, embeddings.view());
  EXPECT_GT(guessed(0, 0), 0.9);
  EXPECT_GT(guessed(1, 1), 0.9);
  EXPECT_FLOAT_EQ(guessed(2, 0), 0.25);  // the mean of those two, </s> and <unk>
}

}  // namespace
}  // namespace buna
