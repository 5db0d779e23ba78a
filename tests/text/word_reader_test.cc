#include "text/word_reader.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "io/fields.h"
#include "text/english_numbers.h"

namespace buna {
namespace {

// The words of `text`, with | between them, under a vocabulary that is listed with spaces.
std::string as_read(std::string_view vocabulary, std::string_view text,
                    WordReader::Text kind = WordReader::Text::kTranscript) {
  WordTable table;
  while (!vocabulary.empty()) table.add(take_field(&vocabulary));
  std::vector<std::string> words;
  WordReader(table, nullptr, kind).read(text, &words);
  return fmt::format("{}", fmt::join(words, "|"));
}

TEST(WordReader, ATranscriptTakesTheVocabularysCase) {
  EXPECT_EQ(as_read("<unk> HE SAID ÉTÉ", "He said: “Été, Zed!”"), "HE|SAID|ÉTÉ|ZED");
  EXPECT_EQ(as_read("<UNK> he said", "HE SAID ZED"), "he|said|zed");
  EXPECT_EQ(as_read("the THE Paris I met US us", "The US met paris, i"), "the|US|met|Paris|I");
  EXPECT_EQ(as_read("the THE Paris I", "THE PARIS"), "the|Paris");
}

TEST(WordReader, PunctuationGoesUnlessTheVocabularyHasIt) {
  EXPECT_EQ(as_read("it's 'tis boys' well known", "It’s — 'tis 'well-known' boys'."),
            "it's|'tis|well|known|boys'");
  EXPECT_EQ(as_read("well-known mr. a", "(Well-known) Mr. A..."), "well-known|mr.|a");
  EXPECT_EQ(as_read("yes no , .", "Yes, no!."), "yes|,|no|.");
  EXPECT_EQ(as_read("noise sil", "[noise] !SIL #0 <unk>"), "[noise]|!SIL|#0|<unk>");
}

TEST(WordReader, SpacesAndAccentsMayTakeEitherForm) {
  EXPECT_EQ(as_read("café a", "cafe\u0301\u00a0a"), "café|a");
  EXPECT_EQ(as_read("cafe\u0301", "Café"), "cafe\u0301");
  EXPECT_EQ(as_read("10\u00a0km a", "10\u00a0km a"), "10\u00a0km|a");
}

TEST(WordReader, CharactersAreSplitOnlyForAVocabularyOfCharacters) {
  EXPECT_EQ(as_read("我 用 手 机 iphone", "我用iPhone手机。"), "我|用|iphone|手|机");
  EXPECT_EQ(as_read("我 用 手机", "我用 手机"), "我用|手机");
}

TEST(WordReader, TokenizedTextChangesCaseOnlyForAVocabularyOfOne) {
  constexpr auto kTokenized = WordReader::Text::kTokenized;
  EXPECT_EQ(as_read("he said", "He said, ", kTokenized), "he|said,");
  EXPECT_EQ(as_read("he Bob", "He bob", kTokenized), "He|bob");
}

TEST(EnglishNumbers, AreSpeltAsTheyAreRead) {
  const std::pair<const char*, const char*> cases[] = {
      {"0 7 15 40 93", "zero seven fifteen forty ninety three"},
      {"1,200.05", "one thousand two hundred point zero five"},
      {"3,000,012 or 1,2", "three million twelve or one,two"},
      {"21st 12th 30TH 8th", "twenty first twelfth thirtieth eighth"},
      {"1984 1900 1905", "nineteen eighty four nineteen hundred nineteen oh five"},
      {"2005 2021 1990s", "two thousand five twenty twenty one nineteen nineties"},
      {"5% and 2.5 %.", "five percent and two point five percent."},
      {"$1 $3.50 £0.01", "one dollar three dollars fifty cents one penny"},
      {"€2.5 million", "two point five million euros"},
      {"at 10:05, 9:00", "at ten oh five, nine o'clock"},
      {"007 Q4 4x4 covid-19", "zero zero seven Q4 4x4 covid-nineteen"},
      {"1111111111111112", "one one one one one one one one one one one one one one one two"}};
  for (const auto& [text, spelt] : cases) EXPECT_EQ(spell_english_numbers(text), spelt);
}

}  // namespace
}  // namespace buna
