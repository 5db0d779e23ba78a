// The tree of histories under attention, and balanced int8. programs/scoring/test_pretrained.py
// compares whole models with their formulas.
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cmath>
#include <memory>
#include <vector>

#include "matrix/cpu/scoring/inference.h"
#include "nnet/layers/attention.h"
#include "nnet/layers/feed_forward.h"
#include "nnet/layers/perceptron.h"
#include "nnet/layers/positions.h"
#include "nnet/layers/rms_norm.h"
#include "score/own_text.h"
#include "score/scorer.h"
#include "support/devices.h"
#include "support/random_matrix.h"

namespace buna {
namespace {

using Words = std::vector<int32_t>;

constexpr int kContext = 12, kTokens = 20, kWidth = 10;

Model random_transformer() {
  Random random(1);
  Network network{kWidth};
  const auto add = [&](const auto& kind, const InputPart& input) {
    Layer layer{std::to_string(network.layers.size()),
                {input},
                std::make_shared<std::decay_t<decltype(kind)>>(kind)};
    for (const TensorForm& form : network.shape(layer).forms) {
      const int cols = form.cols + (form.use == TensorForm::Use::kInputWeights ? kWidth : 0);
      layer.tensors.push_back({layer.name + "." + std::to_string(layer.tensors.size()),
                               gaussian_matrix(form.rows, cols + form.bias, random, 0.4)});
    }
    return network.add(layer);
  };
  PositionsKind positions;
  AttentionKind attention;
  PerceptronKind perceptron;
  attention.context = positions.context = kContext;
  attention.heads = 4;
  attention.key_heads = 2;
  attention.head_dim = 6;
  attention.rotary = perceptron.gated = true;
  perceptron.hidden_dim = kWidth / 2;  // so that its sums and its values share their memory
  int sum = add(positions, {{}});
  for (int block = 0; block < 2; ++block) {
    sum = add(FeedForwardKind(), {{sum}, {add(attention, {{add(RmsNormKind(), {{sum}})}})}});
    sum = add(FeedForwardKind(), {{sum}, {add(perceptron, {{sum}})}});
  }
  network.output = {{Term{sum}}};
  Model model{network, {pack_table(gaussian_matrix(kTokens, kWidth, random, 0.3))}, 1, 2};
  compact(model, /*int8=*/false);
  return model;
}

HistoryId after(Scorer& scorer, HistoryId history, const Words& words) {
  for (const int32_t word : words) history = scorer.successor(history, word);
  return history;
}

float score_of(Scorer& scorer, HistoryId history) {
  const int32_t word = 3;
  float score = 0;
  scorer.score({&history, 1}, {&word, 1}, {&score, 1});
  return score;
}

// By a scorer that has seen nothing else, and never slides.
float score_alone(const ScoringModel& model, const Words& words) {
  Words window;
  for (const int32_t word : words) {
    if (window.size() + 1 == kContext) window.erase(window.begin(), window.end() - kContext / 2);
    window.push_back(word);
  }
  Scorer scorer(model);
  return score_of(scorer, after(scorer, Scorer::start(), window));
}

using TransformerTest = DeviceTest;

TEST_P(TransformerTest, AHistoryScoresAloneAsItDoesInAnyTree) {
  const ScoringModel plain(random_transformer(), true);
  for (Device* on : {&device(), static_cast<Device*>(nullptr)}) {
    const ScoringModel model(random_transformer(), true, on);
    Random random(2);
    Scorer scorer(model);
    std::vector<HistoryId> histories{Scorer::start()};
    std::vector<Words> texts{{}};
    for (int round = 0; round < 4; ++round) {
      for (int step = 0; step < 30; ++step) {
        const size_t parent = texts.size() - 1 - random.below(std::min<size_t>(texts.size(), 4));
        texts.push_back(texts[parent]);
        texts.back().push_back(1 + static_cast<int32_t>(random.below(kTokens - 1)));
        histories.push_back(scorer.successor(histories[parent], texts.back().back()));
      }
      std::vector<float> scores(histories.size()), wanted;
      scorer.score(histories, Words(histories.size(), 3), scores);
      for (const Words& text : texts) wanted.push_back(score_alone(plain, text));
      EXPECT_THAT(scores, testing::Pointwise(testing::FloatNear(1e-4), wanted));
      scorer.expect_only({&histories[histories.size() - 2], 2});
    }
    EXPECT_GT(texts.back().size(), 3 * kContext);
  }
}

BUNA_TEST_ON_EVERY_DEVICE(TransformerTest);

TEST(Transformer, SavedStatesShareTheirPastAndGoOnAnywhere) {
  const ScoringModel model(random_transformer(), true);
  Scorer first(model), second(model);
  const HistoryId fork = after(first, Scorer::start(), {4, 5, 6});
  const SavedState left = first.save(first.successor(fork, 7));
  const SavedState right = first.save(first.successor(fork, 8));
  EXPECT_EQ(left.words, Words{7});
  EXPECT_EQ(left.before, right.before);

  const Words more{9, 10, 11, 12, 13, 14, 15, 16, 17};
  Words whole{4, 5, 6, 8};
  whole.insert(whole.end(), more.begin(), more.end());
  const HistoryId restored = second.restore(left);
  EXPECT_EQ(score_of(second, after(second, second.restore(right), more)),
            score_alone(model, whole));
  EXPECT_EQ(score_of(second, restored), score_alone(model, {4, 5, 6, 7}));
  EXPECT_EQ(second.save(second.successor(restored, 3)).before->values.data(), left.values.data());
  second.restart_from(restored);
  EXPECT_EQ(score_of(second, second.successor(Scorer::start(), 9)),
            score_alone(model, {4, 5, 6, 7, 9}));
}

TEST_P(TransformerTest, Int8KeepsTheFirstStateExact) {
  Model small = random_transformer();
  quantize_pretrained(small);
  small.validate();
  const ScoringModel plain(random_transformer(), true);
  Scorer exact(plain);
  const auto first_state_in = [](Scorer& scorer) {
    const SharedArray<float> values = scorer.save(Scorer::start()).values;
    return std::vector<float>(values.begin(), values.end());
  };
  for (Device* on : {&device(), static_cast<Device*>(nullptr)}) {
    const ScoringModel model(small, true, on);
    Scorer scorer(model);
    EXPECT_EQ(first_state_in(scorer), first_state_in(exact));
    for (Words text; text.size() < 20; text.push_back(3 + text.size() % 11)) {
      EXPECT_NEAR(score_of(scorer, after(scorer, Scorer::start(), text)), score_alone(plain, text),
                  0.15);
    }
  }
}

TEST(BalancedWeights, OutlyingInputsCostLittleOnAnyInstructionSet) {
  Random random(3);
  for (const int inputs : {37, 128, 150}) {
    const Matrix weights = gaussian_matrix(421, inputs, random),
                 bias = gaussian_matrix(421, 1, random);
    Matrix x = gaussian_matrix(200, inputs, random);
    for (int r = 0; r < x.rows(); ++r) x(r, 5) += 300;
    ColumnMoments moments;
    moments.add(x.view());
    const PackedWeights exact = pack_weights(weights.view(), bias.view());
    const PackedWeights balanced = quantize(exact, moments);
    cpu::ProductScratch scratch;
    const auto apply = [&](const PackedWeights& packed) {
      Matrix out(x.rows(), weights.rows());
      cpu::apply_packed(x.view(), packed, false, out.view(), scratch);
      return out;
    };
    const auto error = [&](const Matrix& out) { return norm(plus(out, -1, apply(exact))); };
    const Matrix plain = unpack(balanced);
    const Matrix unbalanced =
        apply(pack_weights(plain.view().col_range(0, inputs), plain.view().col_range(inputs, 1)));
    const double bound = error(apply(quantize(exact))) / 10;
    EXPECT_LT(error(unbalanced), bound);
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      const Matrix out = apply(balanced);
      EXPECT_LT(error(out), bound);
      Matrix products(out.rows(), out.cols());
      std::vector<float> sums(x.rows()), again(x.rows());
      cpu::log_sums_of_products(x.view(), balanced, sums.data(), products.view(), scratch);
      cpu::log_sums_of_products(x.view(), balanced, again.data(), {}, scratch);
      EXPECT_EQ(products.values(), out.values());
      EXPECT_EQ(sums, again);
      for (int r = 0; r < out.rows(); ++r) {
        double total = 0;
        for (int c = 0; c < out.cols(); ++c) total += std::exp(double{out(r, c)} - sums[r]);
        EXPECT_NEAR(total, 1, 1e-3);
      }
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

}  // namespace
}  // namespace buna
