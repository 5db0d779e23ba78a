#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/random.h"
#include "support/temp_dir.h"
#include "text/prose/paragraph_reader.h"
#include "text/prose/plain_text.h"
#include "text/prose/sentence_breaks.h"

namespace buna {
namespace {

using ::testing::ElementsAre;

std::string with_breaks(std::string_view paragraph) {
  std::string marked;
  for (std::string_view sentence; !(sentence = take_sentence(&paragraph)).empty();) {
    marked.append(marked.empty() ? "" : "|").append(sentence);
  }
  return marked;
}

std::vector<std::string> paragraphs_of(const std::string& document) {
  const TempDir folder;
  LineReader lines(plain_path(folder.write("document", document)));
  std::vector<std::string> paragraphs;
  for (ParagraphReader reader; reader.next(lines);) paragraphs.push_back(reader.text());
  return paragraphs;
}

TEST(Prose, SentencesEndWhereAReaderWouldSay) {
  for (const std::string marked : {
           "It rose.|Did it?|Yes!|“It did.”|(So they say.)|3 more did.",
           "Dr. J. R. Smith met Mrs. Lee, e.g. Ann, at 3 p.m. on Jan. 5 in the U.S. Senate.",
           "We sell in the U.S.|The rest is Acme Inc.|It made $3.5 million.|See No. 5.",
           "He said no.|Plan B.|We left.",
           "\"Why?\" he asked, well... twice.",
           "it works.|so does this.",
           "Buy it.|iPhones are at example.com/a.b now",
       }) {
    std::string paragraph = marked;
    std::replace(paragraph.begin(), paragraph.end(), '|', ' ');
    EXPECT_EQ(with_breaks(paragraph), marked);
  }
  EXPECT_EQ(with_breaks("你好。他说：“好！”走吧"), "你好。|他说：“好！”|走吧");
  EXPECT_EQ(with_breaks(" \u00a0"), "");
}

TEST(Prose, SpokenForm) {
  EXPECT_EQ(
      spoken_form("“Fiscal” 2020’s ﬁnal—year‑over-year; R&D [noise] <unk> ‘rose’ 12.5%."),
      "fiscal twenty twenty's final year over year r and d <unk> rose twelve point five percent");
  EXPECT_EQ(spoken_form("$3\u00a0million in Q4"), spoken_form("three million dollars in q4"));
  EXPECT_EQ(spoken_form("Cafe\u0301 co\u00adoperates"), "café cooperates");
  EXPECT_EQ(spoken_form("* -- ..."), "");
  EXPECT_EQ(spoken_form(".5% of $1.5B, 2.5x €30m, $.50 and...5G"),
            "point five percent of one point five billion dollars two point five x thirty million "
            "euros fifty cents and 5g");
  const char* marked = "<b>Acme</b> in [the report](http://x.com/a), [Li](b). <laugh>";
  EXPECT_EQ(spoken_form(marked), "acme in the report li");
  EXPECT_EQ(written_form(marked), "Acme in the report, Li.");
}

TEST(Prose, WrittenForm) {
  EXPECT_EQ(written_form("“It’s **good**”—he said (twice); U.S. sales, at 10:05, rose 12.5%…"),
            "It's good, he said twice, U.S. sales, at 10:05, rose 12.5%.");
  EXPECT_EQ(written_form("— Well - yes ! ! <s> ."), "Well, yes! <s>");
}

TEST(Prose, WrappedLinesAreJoinedAndOthersAreNot) {
  EXPECT_THAT(
      paragraphs_of("Results\n"
                    "The quarter was a good one for us, as Dr.\n"
                    "Smith told you, and better than the year-\n"
                    "ago one.\n"
                    "Thank you all\n"
                    "\n"
                    "# A heading that is as long as any other line\n"
                    "- One item\n"
                    "2. Another item, that runs on to a further\n"
                    "   line\n"
                    "=====\n"
                    "> Ann Lee\n> Bob Ray\n"),
      ElementsAre("Results",
                  "The quarter was a good one for us, as Dr. Smith told you, and better "
                  "than the year-ago one.",
                  "Thank you all", "A heading that is as long as any other line", "One item",
                  "Another item, that runs on to a further line", "Ann Lee", "Bob Ray"));
}

TEST(Prose, AnyWidthOfWrappingGivesTheSameParagraph) {
  Random random(1);
  const std::vector<std::string> words = {"a", "Paris.", "the", "Mr.", "considerable", "12,", "I"};
  for (size_t width = 40; width <= 120; width += 10) {
    std::string whole = "So", wrapped = whole;
    for (size_t column = 2; whole.size() < 40'000;) {
      const std::string& word = words[random.below(words.size())];
      whole += " " + word;
      column = column + 1 + word.size() > width ? word.size() : column + 1 + word.size();
      wrapped += (column == word.size() ? "\n" : " ") + word;
    }
    EXPECT_THAT(paragraphs_of(wrapped), ElementsAre(whole)) << width;
  }
}

}  // namespace
}  // namespace buna
