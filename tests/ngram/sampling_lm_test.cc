#include "ngram/sampling_lm.h"

#include <gmock/gmock.h>

#include <string>
#include <tuple>

#include "io/kaldi/kaldi_reader.h"
#include "io/kaldi/kaldi_writer.h"
#include "ngram/sampling_lm_arpa.h"
#include "ngram/sampling_lm_estimator.h"
#include "support/errors.h"
#include "support/shared_data.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

using History = std::vector<int32_t>;
using Edits = std::vector<std::tuple<std::string, std::string, std::string>>;

constexpr int kVocabSize = 30;

double prob(const SamplingLm& lm, const History& history, int32_t word) {
  return lm.prob(lm.longest_state(history), word);
}

std::string edited(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

class SamplingLmTest : public testing::Test {
 protected:
  SamplingLmTest() {
    options.vocab_size = kVocabSize;
    options.unigram_factor = 2;
    options.bos_factor = 1;
    options.unigram_power = 1;
    std::string words = "<eps> 0\n<s> 1\n</s> 2\n<brk> 3\n";
    for (int word = 4; word < kVocabSize; ++word) words += fmt::format("w{0} {0}\n", word);
    dir.write("words.txt", words);
  }

  SamplingLm estimate(const std::string& text) {
    return estimate_sampling_lm(options, plain_path(dir.write("text", text)));
  }
  // Each word mostly follows from the two before it.
  SamplingLm estimate_on_random_text() {
    Random random(1);
    std::string text;
    for (int line = 0; line < 2000; ++line) {
      text += line % 3 == 0 ? "0.5" : "2";
      for (uint64_t left = random.below(12), older = 0, word = 0; left > 0; --left) {
        const uint64_t next = random.below(3) == 0 ? random.bits() : mix(word, older % 3);
        older = std::exchange(word, 4 + next % (kVocabSize - 5));
        text += fmt::format(" {}", word);
      }
      text += '\n';
    }
    return estimate(text);
  }
  SamplingLm read_file(const std::string& path) {
    return read_kaldi_file(plain_path(path), SamplingLm::read);
  }
  Vocabulary vocabulary() { return Vocabulary::read(plain_path(dir.path("words.txt"))); }
  SamplingLm read_arpa(const std::string& text) {
    return read_sampling_arpa(plain_path(dir.write("lm.arpa", text)), vocabulary());
  }

  TempDir dir;
  SamplingLmOptions options;
};

void expect_same_probs(const SamplingLm& got, const SamplingLm& want, double tolerance) {
  ASSERT_EQ(got.order(), want.order());
  ASSERT_EQ(got.vocab_size(), want.vocab_size());
  for (SamplingLm::State state = 0; state < want.num_states(); ++state) {
    for (int word = 0; word < want.vocab_size(); ++word) {
      ASSERT_NEAR(prob(got, want.history(state), word), want.prob(state, word), tolerance);
    }
  }
}

TEST_F(SamplingLmTest, DiscountsTheLargestWeight) {
  const SamplingLm lm = estimate("1 4\n3 4\n1 4\n1 5\n");
  // The counts are 5, 1 and 6 for 4, 5 and </s>; their largest weights are 3, 1 and 3.
  const double share = 7.0 / 12 / (kVocabSize - 2);
  EXPECT_FLOAT_EQ(lm.unigram()[4], 2.0 / 12 + share);
  EXPECT_FLOAT_EQ(lm.unigram()[5], share);
  EXPECT_EQ(lm.unigram()[0] + lm.unigram()[1], 0);
  EXPECT_FLOAT_EQ(prob(lm, {1}, 4), 2.0 / 6 + 4.0 / 6 * lm.unigram()[4]);
  EXPECT_EQ(lm.child(SamplingLm::kEmptyHistory, 5), SamplingLm::kAbsent);
}

TEST_F(SamplingLmTest, CountsEveryShortSentence) {
  const SamplingLm lm = estimate("1 4\n1 4\n1 4\n1 4\n1 4\n1 4\n");
  EXPECT_FLOAT_EQ(lm.backoff(lm.longest_state(History{1})), 1.0 / 6);
}

TEST_F(SamplingLmTest, EveryStateSumsToOne) {
  options.unigram_power = 0.7;
  for (options.order = 1; options.order <= 4; ++options.order) {
    const SamplingLm lm = estimate_on_random_text();
    EXPECT_FALSE(lm.states_by_length().back().empty());
    for (SamplingLm::State state = 0; state < lm.num_states(); ++state) {
      double sum = 0;
      for (int word = 0; word < kVocabSize; ++word) sum += lm.prob(state, word);
      ASSERT_NEAR(sum, 1, 1e-6);
    }
  }
}

TEST_F(SamplingLmTest, SurvivesAllThreeForms) {
  for (const int order : {1, 4}) {
    options.order = order;
    const SamplingLm lm = estimate_on_random_text();
    for (const bool binary : {false, true}) {
      write_kaldi_file(plain_path(dir.path("lm")), binary,
                       [&](KaldiWriter& out) { lm.write(out); });
      expect_same_probs(read_file(dir.path("lm")), lm, binary ? 0 : 1e-6);
    }
    write_sampling_arpa(lm, vocabulary(), plain_path(dir.path("out.arpa")));
    expect_same_probs(read_arpa(dir.read("out.arpa")), lm, 1e-5);
  }
}

TEST_F(SamplingLmTest, RefusesADamagedModel) {
  const std::string text =
      "<SamplingLm> <Order> 2 <VocabSize> 5 [ 0 0 0.5 0 0.5 ] <StatesOfOrder> 2 <NumStates> 2 "
      "[ 1 ] 0.25 2 2 0.125 4 0.625 [ 4 ] 1 0 </SamplingLm>";
  EXPECT_EQ(prob(read_file(dir.write("lm", text)), {1}, 4), 0.75);
  for (const auto& [from, to, message] :
       Edits{{"<Order> 2", "<Order> 0", "order 0"},
             {"<VocabSize> 5", "<VocabSize> 6", "there are 5 unigrams"},
             {"0 0.5 ]", "0 -1 ]", "-1 is not a probability"},
             {"<NumStates> 2", "<NumStates> 2000000000", "expected"},
             {"[ 4 ]", "[ 1 ]", "occurs twice"},
             {"[ 4 ]", "[ 4 4 ]", "has 2 words"},
             {"[ 4 ]", "[ 5 ]", "word id 5"},
             {"0.25", "nan", "not a backoff weight"},
             {"4 0.625", "7 0.625", "word id 7"},
             {"4 0.625", "2 0.625", "must ascend"}}) {
    const std::string path = dir.write("lm", edited(text, from, to));
    EXPECT_REFUSED(read_file(path), message);
  }
}

using KaldiSamplingLm = SharedDataTest;

TEST_F(KaldiSamplingLm, IsTheOneWeEstimate) {
  const std::string data = shared_path("golden/kaldi/data/");
  SamplingLmOptions options;
  options.vocab_size = 300;
  options.unigram_factor = 10;
  for (const auto& [order, file] : {std::pair{2, "sampling2.lm"}, {3, "sampling.lm"}}) {
    options.order = order;
    const SamplingLm ours = estimate_sampling_lm(options, plain_path(data + "train.int"));
    const SamplingLm kaldi = read_kaldi_file(plain_path(data + file), SamplingLm::read);
    EXPECT_EQ(ours.num_states(), kaldi.num_states());
    expect_same_probs(ours, kaldi, 1e-6);
  }
}

constexpr const char* kArpa =
    "Made by hand\n\\data\\\nngram 1 = 3\nngram 2=2\n\n\\1-grams:\n-99 <s> -1\n-1\t</s>\n-1 w5\n\n"
    "\\2-grams:\n-1 <s> w5\n-inf <s> </s>\n\\end\\\n";

TEST_F(SamplingLmTest, ReadsArpa) {
  const SamplingLm lm = read_arpa(kArpa);
  EXPECT_EQ(lm.vocab_size(), 6);
  EXPECT_FLOAT_EQ(prob(lm, {1}, 5), 0.1);
  EXPECT_FLOAT_EQ(prob(lm, {1}, 2), 0.01);
}

TEST_F(SamplingLmTest, RefusesDamagedArpa) {
  for (const auto& [from, to, message] :
       Edits{{"\\data\\", "data", "not an ARPA file"},
             {"ngram 2=2", "ngram 3=2", "lm.arpa:4: expected \"ngram 2="},
             {"\\2-grams:", "\\3-grams:", "lm.arpa:11: expected \\2-grams:"},
             {"\\end\\", "", "ends before"},
             {"-1 w5", "-1 cat", "lm.arpa:9: "},
             {"-1 w5", "x w5", "lm.arpa:9: expected a logarithm"},
             {"-1 w5", "1 w5", "lm.arpa:9: the log-probability 1 is positive"},
             {"<s> w5", "w5", "lm.arpa:12: expected a log-probability, a 2-gram"},
             {"<s> w5", "<s> w6", "has no unigram"},
             {"<s> w5", "<s> </s>", "twice"}}) {
    const std::string text = edited(kArpa, from, to);
    EXPECT_REFUSED(read_arpa(text), message);
  }
}

}  // namespace
}  // namespace buna
