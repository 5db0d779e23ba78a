#include "score/scorer.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "base/random.h"
#include "formats/packed/packed_file.h"
#include "matrix/cpu/scoring/inference.h"
#include "matrix/cpu_device.h"
#include "nnet/config/xconfig.h"
#include "rnnlm/training/sequence_scorer.h"
#include "score/batch_scorer.h"
#include "score/own_text.h"
#include "support/devices.h"
#include "support/errors.h"
#include "support/random_matrix.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

constexpr int32_t kBos = 1, kEos = 2;

int between(Random& random, int low, int high) {
  return low + static_cast<int>(random.below(high - low + 1));
}

// Reads the latest layer, and perhaps any earlier ones through delays and sums.
std::string random_input(const std::vector<std::string>& names, Random& random) {
  std::string parts = names.back();
  for (int extra = between(random, 0, 2); extra > 0; --extra) {
    const std::string& name = names[random.below(names.size())];
    const auto delayed = [&] {
      return fmt::format("IfDefined(Offset(Scale(0.5, {}), -{}))", name, between(random, 1, 4));
    };
    const std::string first = delayed(), second = delayed();
    const std::string choices[] = {name, first, fmt::format("Sum({}, {})", first, second)};
    parts += ", " + choices[random.below(3)];
  }
  return "Append(" + parts + ")";
}

// Successive numbers begin with each kind of layer in turn.
std::string random_xconfig(int number, int dim, Random& random) {
  const char* const kinds[] = {
      "fast-lstm-layer cell-dim={0} delay=-{1} decay-time=9",
      "fast-lstmp-layer cell-dim={0} delay=-{1} recurrent-projection-dim=3 decay-time=9",
      "lstm-layer cell-dim={0} delay=-{1} decay-time=9",
      "lstmp-layer cell-dim={0} delay=-{1} recurrent-projection-dim=5",
      "relu-renorm-layer dim={0} target-rms=0.{1}",
      "sigmoid-dropout-layer dim={0} dropout-proportion=0.{1}",
      "tanh-layer dim={0}",
      "linear-component dim={0}",
      "no-op-component",
      "renorm-component",
      "dropout-layer dropout-per-dim=true"};
  std::string text = fmt::format("input name=input dim={}\n", dim);
  std::vector<std::string> names{"input"};
  for (int layer = between(random, 1, 4); layer > 0; --layer) {
    const int size = between(random, 11, 37), delay = between(random, 1, 3);
    text += fmt::format(fmt::runtime(kinds[number % std::size(kinds)]), size, delay);
    text += fmt::format(" name=l{} input={}\n", layer, random_input(names, random));
    names.push_back(fmt::format("l{}", layer));
    number = between(random, 0, 1000);
  }
  return text + fmt::format(
                    "output-layer name=output dim={} input={} include-log-softmax=false "
                    "param-stddev=0.1 bias-stddev=0.1\n",
                    dim, random_input(names, random));
}

// A seeded model and text. Odd numbers have word features.
struct Case {
  explicit Case(int number, int vocab_size = 23, int dim = 13) : random(number) {
    xconfig = random_xconfig(number, dim, random);
    network = parse_xconfig(xconfig, "xconfig", number);
    embedding.table = gaussian_matrix(number % 2 == 0 ? vocab_size : 9, dim, random, 0.5);
    if (number % 2 == 0) return;
    SparseMatrix& features = embedding.word_features.emplace();
    features.cols = 9;
    for (int word = 0; word < vocab_size; ++word) {
      for (int f = between(random, 0, 3); f < 9; f += between(random, 2, 6)) {
        features.add(f, static_cast<float>(random.uniform()));
      }
      features.end_row();
    }
  }

  Model packed() const { return {network, WordVectors::of(embedding), kBos, kEos}; }

  Sentences text(int count, int shortest, int longest) {
    Sentences sentences;
    for (; count > 0; --count) {
      for (int n = between(random, shortest, longest); n > 0; --n) {
        const int32_t word = between(random, 1, embedding.vocab_size() - 1);
        sentences.ids.push_back(word == kEos ? kBos : word);  // an end would begin a sentence
      }
      sentences.end_sentence();
    }
    return sentences;
  }

  // By the layers that training uses.
  TokenScores reference(const Sentences& sentences, bool normalize) const {
    const auto device = make_cpu_device(1);
    SequenceExecutor layers(*device, network, Purpose::kScoring);
    Embedding words(*device, embedding);
    return SequenceScorer(layers, words, {}, kBos, kEos).score(sentences, normalize);
  }

  void expect_scores(const ScoringModel& model, const Sentences& sentences,
                     double tolerance) const {
    const TokenScores got = BatchScorer(model, 3).score(sentences);
    const TokenScores want = reference(sentences, model.normalizes());
    for (int64_t token = 0; token < sentences.tokens(); ++token) {
      ASSERT_NEAR(got.log_prob(token), want.log_prob(token), tolerance) << token << "\n" << xconfig;
    }
  }

  Random random;
  std::string xconfig;
  Network network;
  EmbeddingSpec embedding;
};

float score_of(Scorer& scorer, HistoryId history, int32_t word) {
  float score = 0;
  scorer.score({&history, 1}, {&word, 1}, {&score, 1});
  return score;
}

TEST(Scorer, AgreesWithTheTrainingLayersOnRandomNetworks) {
  for (int number = 0; number < 66; ++number) {
    Case example(number);
    example.expect_scores({example.packed(), number % 3 == 0}, example.text(90, 0, 14), 1e-4);
  }
}

TEST(Scorer, RunsANetworkWhoseOutputIsNotALayer) {
  Case example(0);
  const InputPart sum{{Term::kNetworkInput, 0, 1}, {Term::kNetworkInput, 2, -0.5}};
  example.network = {13, {}, {sum}};
  example.expect_scores({example.packed(), false}, example.text(9, 0, 6), 1e-5);
}

TEST(Scorer, KeepsScoresWhenTheWordCacheOverflows) {
  Case example(0, 9000, 1000);
  example.network = {1000, {}, {{{Term::kNetworkInput, 1, 0.01}}}};
  const Sentences text = example.text(1, 30000, 30000);
  example.expect_scores({example.packed(), false}, text, 1e-4);
}

TEST(Scorer, KeepsScoresWhenThePoolGrows) {
  Case example(0, 50, 1000);
  const ScoringModel model(example.packed(), false);
  const Sentences text = example.text(1, 6000, 6000);
  const TokenScores want = BatchScorer(model, 1).score(text);
  Scorer scorer(model);
  HistoryId history = Scorer::start();
  for (int64_t token = 0; token < 6000; ++token) {
    if (token % 1000 == 999) {
      EXPECT_EQ(score_of(scorer, history, text.ids[token]), want.scores[token]);
    }
    history = scorer.successor(history, text.ids[token]);
  }
}

TEST(Scorer, GivesDistributionsThatMatchItsExactScores) {
  constexpr int32_t kWords = 211;
  const Case example(1, kWords);
  const auto device = make_cpu_device(1);
  const ScoringModel exact(example.packed(), true);
  for (Device* on : {device.get(), static_cast<Device*>(nullptr)}) {
    const ScoringModel model(example.packed(), false, on);
    Scorer scorer(model), reference(exact);
    std::vector<HistoryId> histories{Scorer::start()};
    for (int32_t word = 1; word < 160; ++word) {
      reference.successor(word / 3, word);
      histories.push_back(scorer.successor(word / 3, word));
    }
    std::vector<float> rows(histories.size() * kWords), cooled(kWords);
    scorer.distributions(histories, rows);
    for (const size_t history : {0, 77, 159}) {
      const float* row = &rows[history * kWords];
      scorer.distributions({&histories[history], 1}, cooled, 0.5);
      EXPECT_EQ(std::exp(row[0]), 0);
      for (int32_t word = 1; word < kWords; ++word) {
        ASSERT_NEAR(row[word], score_of(reference, histories[history], word), 1e-4);
        ASSERT_NEAR(cooled[word] - cooled[1], 2 * (row[word] - row[1]), 1e-3);
      }
    }
  }
}

TEST(Scorer, GivesEqualHistoriesOneId) {
  const ScoringModel model(Case(0).packed(), false);
  Scorer scorer(model);
  const HistoryId first = scorer.successor(Scorer::start(), 5);
  const HistoryId second = scorer.successor(first, 5);
  EXPECT_NE(first, second);
  EXPECT_EQ(scorer.successor(scorer.successor(Scorer::start(), 5), 5), second);
  EXPECT_EQ(scorer.size(), 3);
  scorer.clear();
  EXPECT_EQ(scorer.size(), 1);
}

TEST(Scorer, GivesTheSameBitsWordByWordAndAcrossRestarts) {
  for (int number = 0; number < 22; ++number) {
    Case example(number);
    Model packed = example.packed();
    compact(packed, number >= 11);
    const ScoringModel model(packed, false);
    const Sentences text = example.text(20, 12, 12);
    const TokenScores want = BatchScorer(model, 1).score(text);
    Scorer scorer(model);
    for (int64_t i = 0, token = 0; i < text.size(); ++i, ++token, scorer.clear()) {
      HistoryId history = Scorer::start();
      for (const int32_t word : text[i]) {
        if (token % 5 < 2) scorer.restart_from(std::exchange(history, Scorer::start()));
        ASSERT_EQ(score_of(scorer, history, word), want.scores[token++]) << example.xconfig;
        history = scorer.successor(history, word);
      }
    }
  }
}

TEST(Scorer, GivesTheSameBitsWhicheverStatesItHasFreed) {
  for (int number = 0; number < 11; ++number) {
    Case example(number);
    const ScoringModel model(example.packed(), false);
    const Sentences text = example.text(8, 12, 12);
    const TokenScores want = BatchScorer(model, 1).score(text);
    Scorer scorer(model);
    std::vector<HistoryId> histories(text.size(), Scorer::start());
    for (int step = 0; step < 12; ++step) {
      // The last two sentences go on although they were not expected to.
      scorer.expect_only({histories.data(), histories.size() - 2});
      for (int64_t i = 0; i < text.size(); ++i) {
        const int32_t word = text[i][step];
        if (example.random.below(3) > 0) {
          ASSERT_EQ(score_of(scorer, histories[i], word), want.scores[13 * i + step]);
        }
        histories[i] = scorer.successor(histories[i], word);
      }
    }
  }
}

TEST(Scorer, ExactScoresSumToOne) {
  constexpr int kWords = 1500;
  for (const bool int8 : {false, true}) {
    Model packed = Case(2, kWords).packed();
    compact(packed, int8);
    const ScoringModel model(packed, true);
    Scorer scorer(model);
    const HistoryId history = scorer.successor(Scorer::start(), 7);
    double total = 0;
    for (int32_t word = 1; word < kWords; ++word)
      total += std::exp(score_of(scorer, history, word));
    EXPECT_NEAR(total, 1, 1e-5);
  }
}

TEST(Scorer, RefusesWordsOutsideTheVocabulary) {
  const ScoringModel model(Case(0).packed(), false);
  Scorer scorer(model);
  for (const int32_t word : {-1, 0, 23}) {
    EXPECT_REFUSED(scorer.successor(Scorer::start(), word), "outside 1 to 22");
    EXPECT_REFUSED(score_of(scorer, Scorer::start(), word), "outside 1 to 22");
  }
}

TEST(Scorer, RefusesScoresThatOverflow) {
  for (const bool int8 : {false, true}) {
    Case example(0);
    example.network = parse_xconfig(
        "input name=input dim=13\n affine-layer name=a dim=9\n affine-layer name=b dim=9\n"
        "output-layer name=output dim=13 include-log-softmax=false param-stddev=1",
        "xconfig", 0);
    for (Tensor* component : example.network.parameters()) {
      for (float& value : component->values.values()) value *= 1e30F;
    }
    Model packed = example.packed();
    compact(packed, int8);
    const ScoringModel model(packed, false);
    Scorer scorer(model);
    EXPECT_REFUSED(score_of(scorer, Scorer::start(), 3), "not finite");
  }
}

TEST(Scorer, Int8KeepsAnLstmsValuesBesideLargeOnesOfARelu) {
  for (const std::string type : {"relu", "squared-relu"}) {
    Case example(1);
    example.network = parse_xconfig(
        fmt::format(
            "input name=input dim=13\n fast-lstm-layer name=a cell-dim=40\n"
            "{}-layer name=b dim=30 bias-mean={} input=Append(a, IfDefined(Offset(input, -1)))\n"
            "output-layer name=output dim=13 include-log-softmax=false param-stddev=0.3 "
            "input=Append(a, b)",
            type, type == "relu" ? 400 : 20),
        "xconfig", 0);
    Matrix& weights = example.network.layers.back().tensors[0].values;
    for (int r = 0; r < weights.rows(); ++r) {
      for (float& weight : Span(&weights(r, 40), 30)) weight /= 2000;
    }
    const Sentences text = example.text(20, 8, 8);
    const auto scores_of = [&](const Model& model) {
      return BatchScorer(ScoringModel(model, false), 1).score(text).scores;
    };
    const auto exact = scores_of(example.packed());
    const auto largest_error = [&](const Model& model) {
      const auto rounded = scores_of(model);
      float largest = 0;
      for (size_t i = 0; i < exact.size(); ++i)
        largest = std::max(largest, std::abs(rounded[i] - exact[i]));
      return largest;
    };
    Model plain = example.packed(), balanced = example.packed();
    compact(plain, /*int8=*/true);
    quantize(balanced);
    EXPECT_GT(largest_error(plain), 0.5) << type;
    EXPECT_LT(largest_error(balanced), 0.06) << type;
  }
}

TEST(PackedFile, KeepsEveryKindOfModel) {
  WordTable words;
  for (const char* word : {"<eps>", "<s>", "</s>", "<brk>", "z", "\xc3\xa0", "<unk>"})
    words.add(word);
  while (words.size() < 23) words.add(std::to_string(words.size()));
  const TempDir dir;
  for (int number = 0; number < 22; ++number) {
    Case example(number);
    Model original = example.packed();
    original.vocabulary.emplace(words);
    original.reversed = number % 3 == 0;
    if (number >= 11) compact(original, true);
    write_packed_file(original, dir.path("model"));

    const ScoringModel model(read_packed_file(dir.path("model")), false);
    const Sentences text = example.text(9, 0, 9);
    EXPECT_EQ(BatchScorer(model, 1).score(text).scores,
              BatchScorer({original, false}, 1).score(text).scores);
    EXPECT_EQ(model.reversed(), original.reversed);
    EXPECT_EQ(model.vocabulary().unk(), 6);
    EXPECT_EQ(model.vocabulary().find("\xff"), kNoWord);
    for (int32_t id = 0; id < words.size(); ++id) EXPECT_EQ(model.vocabulary().find(words[id]), id);
  }
}

// The output is narrower than the embedding. It scores as a tied model whose words are the
// embedding, the output table and the bias side by side.
struct UntiedCase : Case {
  UntiedCase() : Case(0) {
    const Matrix all = embedding.table;
    const auto layers = [](int in, int out) {
      return parse_xconfig(
          fmt::format("input name=input dim={}\nlinear-component name=a dim=7\n"
                      "fast-lstm-layer name=b cell-dim=6\n"
                      "output-layer name=output dim={} include-log-softmax=false param-stddev=1",
                      in, out),
          "xconfig", 0);
    };
    untied = {layers(7, 5),
              WordVectors::of({Matrix(all.view().col_range(0, 7)), {}}),
              kBos,
              kEos,
              WordVectors::of({Matrix(all.view().col_range(7, 5)), {}}),
              SharedArray<float>(Matrix(all.view().col_range(12, 1)).values())};
    network = layers(13, 13);
    const std::vector<Tensor*> to = network.parameters(), from = untied.network.parameters();
    for (size_t i = 0; i < to.size(); ++i) {
      const ConstView part = from[i]->values.view();
      Matrix& whole = to[i]->values = Matrix(to[i]->values.rows(), to[i]->values.cols());
      const int first_row = i + 1 == to.size() ? 7 : 0;
      for (int r = 0; r < part.rows; ++r)
        std::copy_n(part.row(r), part.cols, whole.row(first_row + r));
    }
    to.back()->values(12, 6) = 1;
  }

  Model untied;
};

TEST(PackedFile, KeepsAnOutputTableAndBias) {
  WordTable words;
  for (const char* word : {"<eps>", "<s>", "</s>", "<brk>"}) words.add(word);
  while (words.size() < 23) words.add(std::to_string(words.size()));
  const TempDir dir;
  for (const bool int8 : {false, true}) {
    UntiedCase example;
    example.untied.vocabulary.emplace(words);
    compact(example.untied, int8);
    write_packed_file(example.untied, dir.path("model"));
    example.expect_scores({read_packed_file(dir.path("model")), true}, example.text(9, 0, 9),
                          int8 ? 0.05 : 1e-4);
    example.untied.output_bias = SharedArray<float>(std::vector<float>(22));
    EXPECT_REFUSED(write_packed_file(example.untied, dir.path("model")), "the output bias 22");
  }
}

using ScorerOnDevice = DeviceTest;

TEST_P(ScorerOnDevice, TakesAnOutputTableAndBias) {
  UntiedCase example;
  for (const bool normalize : {false, true}) {
    for (Device* on : {&device(), static_cast<Device*>(nullptr)}) {
      example.expect_scores({example.untied, normalize, on}, example.text(3, 0, 5), 1e-4);
    }
  }
}

TEST_P(ScorerOnDevice, AgreesWithTheTrainingLayers) {
  for (int number = 0; number < (emulated() ? 6 : 22); ++number) {
    Case example(number);
    const Sentences text = emulated() ? example.text(3, 0, 5) : example.text(150, 0, 14);
    example.expect_scores({example.packed(), number % 3 == 0, &device()}, text, 1e-4);
  }
}

BUNA_TEST_ON_EVERY_DEVICE(ScorerOnDevice);

// In 8 bits, x is exact if its values are whole steps between its row's extremes.
void expect_product(int rows, int outputs, int inputs, bool int8, Random& random) {
  const Matrix values = gaussian_matrix(outputs, inputs + 1, random, 1);
  PackedWeights weights =
      pack_weights(values.view().col_range(0, inputs), values.view().col_range(inputs, 1));
  if (int8) weights = quantize(weights);
  const Matrix rounded = unpack(weights);
  Matrix x(rows, inputs), out(rows, outputs + 1, 7);
  for (int r = 0; r < rows; ++r) {
    for (int i = 0; i < inputs; ++i) {
      const int level = r == 0 && i > 0 ? 255 : i < 2 ? 255 * i : between(random, 0, 255);
      x(r, i) = static_cast<float>(level - 100) / 128;
    }
  }
  const bool accumulate = rows % 2 == 0;
  cpu::ProductScratch scratch;
  cpu::apply_packed(x.view(), weights, accumulate, out.view().col_range(0, outputs), scratch);
  for (int o = 0; o < outputs; ++o) {
    for (int i = 0; i <= inputs; ++i) ASSERT_NEAR(rounded(o, i), values(o, i), int8 ? 0.03 : 0);
    for (int r = 0; r < rows; ++r) {
      double want = rounded(o, inputs) + (accumulate ? 7 : 0);
      for (int i = 0; i < inputs; ++i) want += double{x(r, i)} * rounded(o, i);
      ASSERT_NEAR(out(r, o), want, 1e-4) << rows << " x " << outputs << " x " << inputs;
      ASSERT_EQ(out(r, outputs), 7);
    }
  }
}

TEST(PackedWeights, MultiplyOnEveryInstructionSet) {
  for (int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left);
    Random random(1);
    for (int rows = 1; rows <= 14; ++rows) {
      for (const bool int8 : {false, true}) {
        const int outputs = between(random, 1, 150);
        expect_product(rows, outputs, rows == 9 ? 0 : between(random, 1, 70), int8, random);
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(PackedWeights, PassingOverZerosChangesNoBit) {
  for (int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left);
    Random random(2);
    cpu::ProductScratch scratch;
    for (int rows = 1; rows <= 20; ++rows) {
      const int inputs = between(random, 9, 90), outputs = between(random, 1, 150);
      const PackedWeights weights =
          pack_weights(gaussian_matrix(outputs, inputs, random, 1).view());
      // A first row without zeros has the whole product take every input.
      Matrix x = gaussian_matrix(1 + rows, inputs, random, 1);
      for (int r = 1; r <= rows; ++r) {
        for (int i = 0; i < inputs; ++i) {
          if (i % 3 == 0 || r % 7 == 0 || random.below(3) > 0) x(r, i) *= 0;  // of either sign
        }
      }
      Matrix dense(1 + rows, outputs), sparse(rows, outputs);
      cpu::apply_packed(x.view(), weights, false, dense.view(), scratch);
      cpu::apply_packed(x.view().row_range(1, rows), weights, false, sparse.view(), scratch);
      ASSERT_EQ(sparse.values(), Matrix(dense.view().row_range(1, rows)).values()) << rows;

      x(rows, inputs - 1) = NAN;
      cpu::apply_packed(x.view().row_range(1, rows), weights, false, sparse.view(), scratch);
      ASSERT_TRUE(std::isnan(sparse(rows - 1, 0)));
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(PackedTable, LargeColumnsLeaveTheOthersTheirPrecision) {
  Random random(1);
  Matrix values = gaussian_matrix(200, 30, random, 0.01);
  for (int r = 0; r < values.rows(); ++r) {
    values(r, 0) = 10;
    values(r, 1) *= 1000;
    values(r, 2) += 50;
  }
  const PackedTable table = quantize(pack_table(values));
  std::vector<float> row(30);
  for (int r = 0; r < values.rows(); ++r) {
    cpu::combine_table_row(table, r, 1, 0, row.data());
    for (int c = 0; c < 30; ++c) ASSERT_NEAR(row[c], values(r, c), c == 1 ? 0.25 : 2.5e-4);
  }
}

}  // namespace
}  // namespace buna
