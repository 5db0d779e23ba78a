// What rnnlm-fit needs of a GPU: the same model by every path, and a large one in little memory.
#include <cmath>

#include "base/random.h"
#include "fit/fit.h"
#include "formats/directory/model_description.h"
#include "matrix/cpu_device.h"
#include "matrix/forwarding_device.h"
#include "support/devices.h"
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
  double dev_perplexity(Device& device) {
    Random random(1);
    FitOptions options;
    options.texts = {directory_.write("train.txt", chained_text(400, random))};
    options.dev = directory_.write("dev.txt", chained_text(100, random));
    options.xconfig =
        directory_.write("xconfig",
                         "input dim=16 name=input\n"
                         "fast-lstm-layer name=lstm cell-dim=16\n"
                         "output-layer name=output include-log-softmax=false dim=16\n");
    options.directory = directory_.path(std::to_string(++runs_));
    options.epochs = 3;
    options.learners.all.learning_rate = "0.03";
    options.minibatch_size = 60;
    options.num_samples = 10;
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

BUNA_TEST_ON_GPUS(GpuFitTest);

// Allocates, but computes nothing.
class IdleDevice final : public ForwardingDevice {
 public:
  using ForwardingDevice::ForwardingDevice;

  bool replays_steps() const override { return true; }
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
