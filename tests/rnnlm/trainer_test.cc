#include "rnnlm/training/trainer.h"

#include <algorithm>
#include <utility>

#include "matrix/cpu_device.h"
#include "nnet/config/xconfig.h"
#include "rnnlm/examples/sampler.h"
#include "rnnlm/training/objective_tracker.h"
#include "support/devices.h"
#include "support/errors.h"
#include "support/random_matrix.h"

namespace buna {
namespace {

constexpr int kWords = 41, kFeatures = 23, kDim = 6;

Network small_network() {
  return parse_xconfig(
      "input dim=6 name=input\n"
      "tanh-layer name=a dim=7 input=Append(0, IfDefined(-1))\n"
      "fast-lstmp-layer name=b cell-dim=8 recurrent-projection-dim=3\n"
      "gru-layer name=c cell-dim=5\n"
      "layernorm-component name=d epsilon=0.5\n"
      "tanh-batchnorm-layer name=e dim=6 epsilon=0.5\n"
      "output-layer name=output dim=6 include-log-softmax=false param-stddev=0.3\n",
      "test", 1);
}

EmbeddingSpec small_embedding(bool features) {
  Random random(2);
  EmbeddingSpec spec{gaussian_matrix(features ? kFeatures : kWords, kDim, random, 0.4), {}};
  if (!features) return spec;
  SparseMatrix& sparse = spec.word_features.emplace();
  sparse.cols = kFeatures;
  for (int word = 0; word < kWords; ++word) {
    for (int f = 0; f < kFeatures && word > 0; ++f) {
      if (random.below(8) == 0) sparse.add(f, static_cast<float>(random.uniform()));
    }
    sparse.end_row();
  }
  return spec;
}

Minibatch random_minibatch(const EmbeddingSpec& embedding, bool sampled, uint64_t seed,
                           EmbeddingGradient gradient = EmbeddingGradient::kActiveRows) {
  Random random(seed);
  Example example;
  example.vocab_size = kWords;
  example.num_chunks = 3;
  example.chunk_length = 4;
  for (int p = 0; p < 12; ++p) {
    example.input_words.push_back(1 + static_cast<int>(random.below(kWords - 1)));
    example.output_words.push_back(1 + static_cast<int>(random.below(kWords - 1)));
    example.output_weights.push_back(static_cast<float>(p % 3) / 2);
  }
  std::vector<float> unigram(kWords, 1);
  unigram[0] = 0;
  Sampler::Scratch scratch;
  for (size_t first = 0; sampled && first < 12; first += 6) {
    example.sample_group_size = 2;
    example.num_samples = 9;
    const Sample& sample =
        Sampler(unigram).draw({&example.output_words[first], 6}, 9, random, scratch);
    std::copy_n(sample.required_indexes.begin(), 6, &example.output_words[first]);
    for (int i = 0; i < 9; ++i) {
      example.sampled_words.push_back(sample.words[i]);
      example.sample_inv_probs.push_back(sample.inv_probs[i]);
    }
  }
  Minibatch batch;
  MinibatchBuilder(kWords, embedding.features_or_null(), gradient).build(example, &batch);
  return batch;
}

TrainerOptions kaldi_recipe() {
  TrainerOptions options;
  options.core.optimizer.backstitch_scale = 0.3F;
  options.backstitch_interval = 2;
  options.embedding.emplace().backstitch_scale = 0.3F;
  options.embedding->l2_regularize = 0.1F;
  options.embedding->preconditioner.rank = 2;
  return options;
}

TrainerOptions muon_recipe() {
  TrainerOptions options;
  options.core.objective = {Objective::kSoftmax, 0, 0.1F};
  options.core.optimizer.learner = {LearnerKind::kMuon, 0.01F, 0.9F};
  options.core.optimizer.natural_gradient = false;
  options.core.optimizer.max_gradient_norm = 1;
  options.embedding.emplace().learner = {LearnerKind::kAdam, 0.01F};
  options.embedding->natural_gradient = false;
  return options;
}

// The objective of the minibatch, and the table after one plain step at a rate of 1.
std::pair<double, Matrix> plain_step(Device& device, const EmbeddingSpec& embedding,
                                     const Minibatch& batch, Objective kind) {
  constexpr float kPenalty = 0.2F;
  TrainerOptions options;
  options.core.objective = {kind, 0, kPenalty};
  options.core.optimizer.natural_gradient = false;
  options.embedding.emplace().learner.rate = 1;
  options.embedding->natural_gradient = false;
  options.embedding->max_change = 0;
  Trainer trainer(device, small_network(), embedding, options);
  ObjectiveAccumulator objective(device);
  trainer.train(batch, 1, {}, objective.on_device());
  const ObjectiveSums sums = objective.take();
  const double rest = kind == Objective::kLinearized
                          ? sums.linearized
                          : -sums.log_normalizer - kPenalty * sums.squared_log_normalizer;
  return {sums.target_score + rest, download(device, trainer.embedding().table())};
}

using TrainerTest = DeviceTest;

TEST_P(TrainerTest, TheTiedEmbeddingHasTheNumericalGradient) {
  for (int variant = 0; variant < 8; ++variant) {
    SCOPED_TRACE(variant);
    const EmbeddingSpec embedding = small_embedding(variant & 1);
    const Minibatch batch = random_minibatch(embedding, variant & 2, variant);
    const Objective kind = variant & 4 ? Objective::kSoftmax : Objective::kLinearized;
    const Matrix gradient =
        plus(plain_step(device(), embedding, batch, kind).second, -1, embedding.table);
    Random random(variant);
    const Matrix direction = gaussian_matrix(gradient.rows(), kDim, random);
    const auto objective_at = [&](double distance) {
      const EmbeddingSpec moved{plus(embedding.table, distance, direction),
                                embedding.word_features};
      return plain_step(device(), moved, batch, kind).first;
    };
    EXPECT_NEAR(inner_product(gradient, direction),
                (objective_at(1e-3) - objective_at(-1e-3)) / 2e-3, 5e-3 * norm(gradient));
  }
}

TEST_P(TrainerTest, ASteadyStepNeitherAllocatesNorWaits) {
  for (const TrainerOptions& options : {kaldi_recipe(), muon_recipe()}) {
    const EmbeddingSpec embedding = small_embedding(true);
    const Minibatch batch = random_minibatch(embedding, true, 0);
    Trainer trainer(device(), small_network(), embedding, options);
    ObjectiveAccumulator objective(device());
    Device::Counters before;
    for (int number = 1; number <= 4; ++number) {
      trainer.train(batch, number, {}, objective.on_device());
      if (number == 2) before = device().counters();  // natural gradient's updates lag by a step
    }
    EXPECT_EQ(device().counters().allocations, before.allocations);
    EXPECT_EQ(device().counters().waits, before.waits);
    EXPECT_EQ(objective.take().weight, 4 * 6);
  }
}

TEST_P(TrainerTest, AgreesWithOneCpuThread) {
  const EmbeddingSpec embedding = small_embedding(true);
  const auto changes = [&](Device& device, const TrainerOptions& options) {
    Trainer trainer(device, small_network(), embedding, options);
    const View weights = trainer.network().parameters().groups().front().values;
    const Matrix start = download(device, weights);
    for (int number = 1; number <= 4; ++number) {
      trainer.train(random_minibatch(embedding, number % 2, number), number,
                    {mix(0, number), static_cast<float>(number)}, nullptr);
    }
    return std::pair{plus(download(device, weights), -1, start),
                     plus(download(device, trainer.embedding().table()), -1, embedding.table)};
  };
  for (const TrainerOptions& options : {kaldi_recipe(), muon_recipe()}) {
    const auto [network, table] = changes(device(), options);
    const auto [cpu_network, cpu_table] = changes(*make_cpu_device(1), options);
    EXPECT_LT(relative_error(network, cpu_network), 5e-3);
    EXPECT_LT(relative_error(table, cpu_table), 5e-3);
  }
}

BUNA_TEST_ON_EVERY_DEVICE(TrainerTest);

class GpuTrainerTest : public DeviceTest {
 protected:
  static constexpr int kSteps = 40;

  // All the network's weights and then the table, as one row.
  static Matrix trained(Device& device, const TrainerOptions& options, bool features,
                        bool sampled) {
    const EmbeddingSpec embedding = small_embedding(features);
    Trainer trainer(device, small_network(), embedding, options);
    for (int number = 1; number <= kSteps; ++number) {
      trainer.train(random_minibatch(embedding, sampled, number, EmbeddingGradient::kAllFeatures),
                    number, {mix(0, number), static_cast<float>(number)}, nullptr);
    }
    std::vector<float> values = download(device, trainer.embedding().table()).values();
    for (const ParameterGroup& group : trainer.network().parameters().groups()) {
      const Matrix weights = download(device, group.values);
      values.insert(values.end(), weights.values().begin(), weights.values().end());
    }
    return Matrix(ConstView{values.data(), 1, static_cast<int>(values.size()), 0});
  }
};

TEST_P(GpuTrainerTest, GraphsAndSideStreamsChangeNoBit) {
  for (const auto& [options, precision] :
       {std::pair{kaldi_recipe(), GpuPrecision::kTf32}, {muon_recipe(), GpuPrecision::kBf16}}) {
    const Matrix plain = trained(*open_gpu(precision), options, true, false);
    const std::unique_ptr<Device> replaying = open_gpu(precision, {true, true});
    EXPECT_EQ(trained(*replaying, options, true, false).values(), plain.values());
    EXPECT_GT(replaying->counters().replayed_steps, kSteps * 3 / 4);
  }
}

TEST_P(GpuTrainerTest, PaddingLetsSampledStepsBeReplayed) {
  for (const bool features : {false, true}) {
    const Matrix plain = trained(device(), kaldi_recipe(), features, true);
    const std::unique_ptr<Device> replaying = open_gpu(GpuPrecision::kFp32, {true, true});
    EXPECT_LT(relative_error(trained(*replaying, kaldi_recipe(), features, true), plain), 1e-6);
    EXPECT_GT(replaying->counters().replayed_steps, kSteps / 2);
  }
}

TEST_P(GpuTrainerTest, ThePersistentKernelTrainsAlike) {
  const Matrix plain = trained(device(), muon_recipe(), false, true);
  const std::unique_ptr<Device> with_all = open_gpu(GpuPrecision::kFp32, {true, true, true});
  EXPECT_LT(relative_error(trained(*with_all, muon_recipe(), false, true), plain), 1e-3);
}

BUNA_TEST_ON_GPUS(GpuTrainerTest);

TEST(MinibatchTest, TheFullSoftmaxsFeaturesAreBuiltAndUploadedOnce) {
  const EmbeddingSpec embedding = small_embedding(true);
  Minibatch full = random_minibatch(embedding, false, 1);
  const std::vector<float> values = full.words_of_features.values;
  const auto cpu = make_cpu_device(1);
  DeviceMinibatch uploaded(*cpu);
  const auto first_value = [&](const Minibatch& batch) {
    uploaded.upload(batch);
    return uploaded.words_of_features.view().values[0];
  };
  EXPECT_EQ(first_value(full), values[0]);
  full.words_of_features.values[0] = -1;
  Example example;
  example.vocab_size = kWords;
  MinibatchBuilder(kWords, embedding.features_or_null(), EmbeddingGradient::kActiveRows)
      .build(example, &full);
  EXPECT_EQ(first_value(full), values[0]);
  const Minibatch sampled = random_minibatch(embedding, true, 1);
  EXPECT_EQ(first_value(sampled), sampled.words_of_features.values[0]);
  EXPECT_EQ(first_value(full), -1);
}

TEST(ObjectiveTracker, CountsPastTwoToThe31Words) {
  const auto device = make_cpu_device(1);
  ObjectiveTracker tracker(*device, 2);
  testing::internal::CaptureStderr();
  for (int i = 0; i < 3; ++i) {
    *tracker.on_device() += {2e9 + 1, -8e9, -1e9, 2e9};
    tracker.end_minibatch();
  }
  tracker.finish();
  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_EQ(tracker.total().weight, 6e9 + 3);
  EXPECT_THAT(log, testing::HasSubstr("minibatches 2 to 2 is (-4 + -0.5) = -4.5 over 2e+09 words"));
  EXPECT_THAT(log, testing::HasSubstr("(weighted) in 3 minibatches; exact = (-4 + -1) = -5\n"));
}

TEST(ObjectiveTracker, RefusesWhatIsNotFinite) {
  const auto device = make_cpu_device(1);
  ObjectiveTracker tracker(*device, 1);
  *tracker.on_device() += {1, NAN};
  EXPECT_REFUSED(tracker.end_minibatch(), "minibatches 0 to 0 is not finite");
}

}  // namespace
}  // namespace buna
