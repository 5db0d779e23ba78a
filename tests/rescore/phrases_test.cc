#include "rescore/boost/phrases.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.h"
#include "support/errors.h"

namespace buna {
namespace {

std::vector<std::string> draw_text(Random& random, size_t most) {
  const std::vector<std::string> kinds = {"a", "b", "ab", "ba"};
  std::vector<std::string> words(1 + random.below(most));
  for (std::string& word : words) word = kinds[random.below(kinds.size())];
  return words;
}

TEST(Phrases, CountsEachWordOfAnyPhraseOnce) {
  Random random(1);
  for (int round = 0; round < 500; ++round) {
    const std::vector<std::string> text = draw_text(random, 30);
    std::vector<bool> covered(text.size());
    std::vector<std::string> lines;
    while (lines.size() < 5) {
      const std::vector<std::string> phrase = draw_text(random, 4);
      lines.push_back(fmt::format("{}", fmt::join(phrase, " ")));
      for (size_t i = 0; i + phrase.size() <= text.size(); ++i) {
        if (!std::equal(phrase.begin(), phrase.end(), &text[i])) continue;
        for (size_t n = 0; n < phrase.size(); ++n) covered[i + n] = true;
      }
    }
    const Phrases phrases(lines);
    Phrases::State state = Phrases::kStart;
    int gains = 0;
    for (const std::string& word : text) gains += phrases.advance(&state, word + " ");
    EXPECT_EQ(gains, std::count(covered.begin(), covered.end(), true));
  }
}

TEST(Phrases, MatchesHoweverTheyAreTyped) {
  const Phrases phrases({"Boeing 737", "O’Neil", "AT&T", "北京", "art"});
  EXPECT_EQ(phrases.count("BOEING SEVEN HUNDRED THIRTY-SEVEN"), 5);
  EXPECT_EQ(phrases.count("“O'neil's,” at and t"), 4);
  EXPECT_EQ(phrases.count("我在北京住"), 2);
  EXPECT_EQ(phrases.count("artful start of Boeing"), 0);
}

TEST(Phrases, ForeseesMoreAsAPhraseIsSpelt) {
  const Phrases phrases({"TeamViewer", "Red Hat"});
  const auto worth = [&](std::string_view text) { return phrases.foresee(Phrases::kStart, text); };
  EXPECT_GT(worth(" Team"), 0);
  EXPECT_GT(worth(" TeamView"), worth(" Team"));
  EXPECT_EQ(worth(" TeamViewer"), 1);
  EXPECT_EQ(worth(" TeamViewer,"), 1);
  EXPECT_EQ(worth(" Team,") + worth(" TeamViewers") + worth(" steam") + worth(""), 0);
  EXPECT_EQ(worth("Red-Hat"), 2);
}

TEST(Phrases, LendsNoMoreThanItMay) {
  const Phrases phrases({"billings"});
  EXPECT_FLOAT_EQ(phrases.foresee(Phrases::kStart, "bill", 3, 0.25), 0.125);
  EXPECT_FLOAT_EQ(phrases.foresee(Phrases::kStart, "billing", 3, 0.25), 0.25);
  EXPECT_FLOAT_EQ(phrases.foresee(Phrases::kStart, "billings", 3, 0.25), 1);
}

TEST(Phrases, RefusesWhatCouldNeverMatch) {
  EXPECT_REFUSED(Phrases({"Acme :2.5"}), "ends in a weight");
  EXPECT_REFUSED(Phrases({"Acme\t10"}), "ends in a weight");
  EXPECT_REFUSED(Phrases({"Acme,2.0"}), "ends in a weight");
  EXPECT_REFUSED(Phrases({"Acme | 2"}), "ends in a weight");
  EXPECT_EQ(Phrases({"1,000", "May, 2020"}).count("one thousand in may twenty twenty"), 5);
  EXPECT_REFUSED(Phrases({"***"}), "has no word");
  EXPECT_REFUSED(Phrases({fmt::format("{}", fmt::join(std::vector<std::string>(33, "a"), ", "))}),
                 "one phrase a line");
  EXPECT_EQ(Phrases({"at 10:30"}).count("at ten thirty"), 3);
}

}  // namespace
}  // namespace buna
