#include "fit/batch_stream.h"

#include <gtest/gtest.h>

#include <set>
#include <string>

#include "fit/budget.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

class BatchStreamTest : public testing::Test {
 protected:
  // Every word occurs at least twice, and one sentence is longer than a minibatch.
  Corpus make_corpus() {
    Random random(1);
    std::string text;
    for (int line = 0; line < 200; ++line) {
      for (uint64_t n = line == 7 ? 700 : 1 + random.below(20); n > 0; --n) {
        text += "w" + std::to_string(random.below(60)) + " ";
      }
      text += "\n";
    }
    CorpusOptions options;
    options.spool_directory = folder_.path("");
    options.window_tokens = 1500;
    return {{folder_.write("text", text + text)}, options};
  }

  SparseMatrix no_features() const {
    SparseMatrix features;
    features.offsets.assign(corpus_.vocabulary().size() + 1, 0);
    return features;
  }

  TempDir folder_;
  Corpus corpus_ = make_corpus();
  SparseMatrix features_ = no_features();
  StreamOptions options_{5, 100, 10};
};

TEST_F(BatchStreamTest, AnEpochPredictsEveryWordOnce) {
  BatchStream stream(corpus_, features_, {}, options_, {});
  std::vector<int64_t> counts(corpus_.vocabulary().size());
  StreamedBatch batch;
  for (stream.next(&batch); batch.next.epoch == 0; stream.next(&batch)) {
    const Minibatch& m = batch.minibatch;
    EXPECT_LE(m.shape.positions(), options_.positions);
    for (int p = 0; p < m.shape.positions(); ++p) {
      const int32_t target = m.targets[p];
      const int32_t word = m.candidates.empty() ? target + 1 : m.active_words[m.candidates[target]];
      counts[word] += static_cast<int64_t>(m.weights[p]);
    }
  }
  EXPECT_EQ(counts, corpus_.counts());
}

TEST_F(BatchStreamTest, GoesOnFromAnyPosition) {
  BatchStream stream(corpus_, features_, {}, options_, {});
  StreamedBatch batch, again;
  while (batch.next.epoch < 2) {
    BatchStream(corpus_, features_, {}, options_, batch.next).next(&again);
    stream.next(&batch);
    ASSERT_EQ(again.minibatch.inputs, batch.minibatch.inputs);
    ASSERT_EQ(again.minibatch.active_words, batch.minibatch.active_words);
  }
}

TEST_F(BatchStreamTest, SamplesAsManyWordsAsAskedBesidesTheTargets) {
  options_.positions = 30;
  BatchStream stream(corpus_, features_, {}, options_, {});
  for (StreamedBatch batch; batch.next.epoch == 0;) {
    stream.next(&batch);
    const Minibatch& m = batch.minibatch;
    const std::set<int32_t> targets(m.targets.begin(), m.targets.end());
    ASSERT_EQ(m.candidates.size(), targets.size() + options_.samples);
  }
}

TEST(Schedule, EndsAtWhicheverLimitComesFirst) {
  const Budget budget{8e9, 100};
  EXPECT_EQ(budget.fraction_used(6'000'000'000, 20, 20), 0.75);
  EXPECT_EQ(budget.fraction_used(1'000'000'000, 40, 20), 0.5);
  EXPECT_EQ(budget.fraction_used(1, 1, 101), 1);
  EXPECT_EQ((Budget{8e9, 0}.fraction_used(2'000'000'000, 1e6, 1e6)), 0.25);
}

TEST(Schedule, RisesHoldsAndFalls) {
  EXPECT_GT(rate_scale(1, 0, 0), 0);
  EXPECT_LT(rate_scale(1, 0, 0), 0.1);
  EXPECT_EQ(rate_scale(int64_t{1} << 33, 0.1, 0), 1);
  EXPECT_FLOAT_EQ(rate_scale(900, 0.9, 0), 2 * rate_scale(950, 0.95, 0));
  EXPECT_FLOAT_EQ(rate_scale(950, 0.95, 0.1), rate_scale(900, 0.9, 0));
  EXPECT_EQ(rate_scale(4, 0.1, 0), 1);
  EXPECT_FLOAT_EQ(rate_scale(4, 0.1, 0, WarmUp::kWhole), 0.1F);
  EXPECT_EQ(dropout_scale(1, 3), 0);
  EXPECT_GT(dropout_scale(30, 3), 0.95);
}

}  // namespace
}  // namespace buna
