// What rnnlm-fit needs of a GPU: the same model by every path, and a large one in little memory.
#include <cmath>

#include "base/random.h"
#include "fit/fit.h"
#include "fit/fit_device.h"
#include "formats/directory/model_description.h"
#include "matrix/cpu_device.h"
#include "matrix/forwarding_device.h"
#include "support/devices.h"
#include "support/errors.h"
#include "support/temp_dir.h"
#include "support/workloads.h"

namespace buna {
namespace {

// Each word is one of Zipf's frequencies, or follows from the one before it.
std::string chained_text(int sentences, Random& random) {
  std::string text;
  for (int i = 0; i < sentences; ++i) {
    for (int length = 4 + i % 2, word = 0; length > 0; --length) {
      word = length % 2 == 0 ? static_cast<int>(std::pow(60, random.uniform())) : word % 7 + 60;
      text += "w" + std::to_string(word) + (length > 1 ? " " : "\n");
    }
  }
  return text;
}

class GpuFitTest : public DeviceTest {
 protected:
  FitOptions new_run(const std::string& layers = "fast-lstm-layer name=lstm cell-dim=16") {
    Random random(1);
    FitOptions options;
    options.texts = {directory_.write("train.txt", chained_text(400, random))};
    options.dev = directory_.write("dev.txt", chained_text(100, random));
    options.xconfig = directory_.write(
        "xconfig", "input dim=16 name=input\n" + layers +
                       "\noutput-layer name=output include-log-softmax=false dim=16\n");
    options.directory = directory_.path(std::to_string(++runs_));
    options.epochs = 3;
    options.learners.all.learning_rate = "0.03";
    options.minibatch_size = 60;
    options.num_samples = 10;
    return options;
  }

  double dev_perplexity(Device& device) { return dev_perplexity(device, new_run()); }
  static double dev_perplexity(Device& device, const FitOptions& options) {
    fit(device, options);
    return ModelDescription::read(options.directory + "/model.json").dev_perplexity;
  }

 private:
  TempDir directory_;
  int runs_ = 0;
};

// The recipe's scores hold two large terms that nearly cancel, which is hard on bf16.
TEST_P(GpuFitTest, Bf16AndPaddingKeepThePerplexity) {
  const double exact = dev_perplexity(*make_cpu_device(1));
  EXPECT_LT(exact, 8);  // a unigram's is over 15
  EXPECT_NEAR(dev_perplexity(*open_gpu(GpuPrecision::kBf16)), exact, 0.01 * exact);
  const std::unique_ptr<Device> replaying = open_gpu(GpuPrecision::kFp32, {true});
  EXPECT_NEAR(dev_perplexity(*replaying), exact, 0.001 * exact);
  EXPECT_GT(replaying->counters().replayed_steps, 70);  // of about 110
}

TEST_P(GpuFitTest, EveryTrainableLayerAndTheFullSoftmaxGiveTheCpusModel) {
  const auto perplexity = [&](Device& device) {
    FitOptions options = new_run(
        "gru-layer name=a cell-dim=8\nlayernorm-component name=b\n"
        "fast-lstmp-layer name=c cell-dim=8 recurrent-projection-dim=4\n"
        "tanh-batchnorm-layer name=d dim=16");
    options.epochs = 1.5;
    options.num_samples = 0;
    options.learners.all.learner = "sgd";  // the others make much of a gradient that is only noise
    options.learners.all.learning_rate = "3";
    return dev_perplexity(device, options);
  };
  const double exact = perplexity(*make_cpu_device(1));
  EXPECT_NEAR(perplexity(*open_gpu(GpuPrecision::kFp32, {true, true})), exact, 0.001 * exact);
  EXPECT_LT(exact, 18);  // it starts at over 22
}

TEST_P(GpuFitTest, AResumedRunTakesItsOwnPathsAndRepeats) {
  GpuPaths fastest{true, true, true};
  const auto select = [&](const DeviceOptions& options) {
    return open_gpu(GpuPrecision::kTf32,
                    options.gpu_paths ? GpuPaths::parse(*options.gpu_paths) : fastest);
  };
  Ranks alone;
  FitOptions whole = new_run(), parted = new_run();
  whole.epochs = parted.epochs = 0.2;
  const double wanted = dev_perplexity(*select_fit_device({}, whole, alone, select), whole);
  const auto stop_early = [](const FitStatus& status) { return status.step < 3; };
  EXPECT_REFUSED(fit(*select_fit_device({}, parted, alone, select), parted, stop_early), "stopped");
  fastest = {};
  parted.resume = true;
  const std::unique_ptr<Device> later = select_fit_device({}, parted, alone, select);
  EXPECT_EQ(later->traits().fast_paths, "graphs,side-streams,persistent-lstm");
  EXPECT_EQ(dev_perplexity(*later, parted), wanted);
}

// The second of two ranks, whose leader says what it does.
class TwinRank final : public Ranks {
 public:
  TwinRank() {
    rank_ = 1;
    size_ = 2;
  }
  std::vector<int32_t> concatenate(Span<const int32_t> own) override {
    std::vector<int32_t> both(own.begin(), own.end());
    both.insert(both.end(), own.begin(), own.end());
    return both;
  }
};

TEST_P(GpuFitTest, RanksMayNotShareACard) {
  EXPECT_REFUSED(TwinRank().collectives(device()), "ranks 0 and 1 have the same GPU, GPU-");
}

BUNA_TEST_ON_GPUS(GpuFitTest);

// Allocates, but computes nothing.
class IdleDevice final : public ForwardingDevice {
 public:
  explicit IdleDevice(Device& inner) : ForwardingDevice(inner) { traits_.steady_sizes = true; }

  void run(const Operation& /*operation*/) override {}
};

double peak_bytes(int words) {
  const std::unique_ptr<Device> cpu = make_cpu_device(1);
  IdleDevice device(*cpu);
  const Workload workload = Workload::large_vocabulary(words);
  const EmbeddingSpec embedding = workload.embedding(512);
  Trainer trainer(device, workload.network(), embedding, workload.options);
  Minibatch batch;
  MinibatchBuilder(words, embedding.features_or_null(), workload.gradient)
      .build(workload.examples(1)[0], &batch);
  trainer.train(batch, 1, {}, nullptr);
  evaluate_exactly(trainer);
  return static_cast<double>(device.counters().peak_bytes);
}

// A back end's scratch does not grow with the vocabulary, and gets an allowance.
TEST(LargeVocabularyTest, AMillionWordsExtrapolateToUnder16Gigabytes) {
  constexpr double kScratch = 2e9, kTableRow = 512 * sizeof(float);
  const double small = peak_bytes(20'000), per_word = (peak_bytes(40'000) - small) / 20'000;
  EXPECT_GT(per_word, 2 * kTableRow);
  const double million = small + per_word * 980'000;
  RecordProperty("megabytes", static_cast<int>(million / 1e6));
  EXPECT_LT(million + kScratch, 16e9);
}

}  // namespace
}  // namespace buna
