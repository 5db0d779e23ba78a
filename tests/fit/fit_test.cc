#include "fit/fit.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "fit/setup/auto_preset.h"
#include "formats/directory/model_description.h"
#include "learn/weight_average.h"
#include "matrix/cpu_device.h"
#include "support/devices.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

using FitTest = DeviceTest;

TEST_P(FitTest, TrainsAndResumesAsOneCpuThreadDoes) {
  const TempDir folder;
  FitOptions options;
  options.texts = {folder.write("text", "a b c d\nb c e\nf a b c g h\ni j\n")};
  options.dev = options.texts[0];
  options.xconfig = folder.write("xconfig",
                                 "input dim=8 name=input\n"
                                 "fast-lstm-layer name=lstm cell-dim=6\n"
                                 "output-layer name=output dim=8 include-log-softmax=false\n");
  options.learners.all.learning_rate = "0.05";
  options.num_samples = 1;
  options.activation_penalty = options.temporal_penalty = 0.1F;
  options.resume = true;
  const auto perplexity = [&](Device& on, const std::string& name, double epochs) {
    options.directory = folder.path(name);
    options.epochs = epochs;
    testing::internal::CaptureStderr();
    fit(on, options);
    testing::internal::GetCapturedStderr();
    return ModelDescription::read(folder.path(name + "/model.json")).dev_perplexity;
  };
  const auto cpu = make_cpu_device(1);
  const double early = perplexity(device(), "here", 2);
  EXPECT_NEAR(early / perplexity(*cpu, "cpu", 2), 1, 1e-3);
  const double late = perplexity(device(), "here", 12);
  EXPECT_NEAR(late / perplexity(*cpu, "cpu", 12), 1, 1e-2);
  EXPECT_LT(late, 0.9 * early);
}

TEST_P(FitTest, AveragesAreMeansAndCanBeExchangedAndBack) {
  const DeviceMatrix values(device(), 5000, 2);
  WeightAverage average(device(), {{"values"}, {values.view()}});
  int64_t count = 0;
  for (const float value : {1.F, 2.F, 6.F}) {
    device().fill(values.view(), value);
    average.add(++count);
  }
  for (const float expected : {3.F, 6.F}) {
    average.exchange();
    EXPECT_THAT(download(device(), values.view()).values(),
                testing::Each(testing::FloatEq(expected)));
  }
}

BUNA_TEST_ON_EVERY_DEVICE(FitTest);

TEST(FirstModelTest, ComesEarlyAndLeavesNoTraceInTheLast) {
  const TempDir folder;
  FitOptions options;
  std::string text;
  for (int i = 0; i < 2000; ++i) text += fmt::format("a {} b {}\n", i % 7, i % 11);
  options.texts = {folder.write("text", text)};
  options.dev = folder.write("dev", text.substr(0, 2000));
  options.xconfig = folder.write("xconfig",
                                 "input dim=8 name=input\n"
                                 "fast-lstm-layer name=lstm cell-dim=6\n"
                                 "output-layer name=output dim=8 include-log-softmax=false\n");
  options.epochs = 1;
  const auto cpu = make_cpu_device(1);
  // The first step that ends with a model in the directory, or 0, and the last model.
  const auto run = [&](const std::string& name) {
    options.directory = folder.path(name);
    const std::string path = folder.path(name + "/model.json");
    int64_t first = 0;
    testing::internal::CaptureStderr();
    fit(*cpu, options, [&](const FitStatus& status) {
      if (first == 0 && std::filesystem::exists(path)) first = status.step;
      return true;
    });
    testing::internal::GetCapturedStderr();
    const ModelDescription last = ModelDescription::read(path);
    return std::pair(first, last.network_checksum + last.embedding_checksum);
  };
  options.first_model_seconds = 1e9;
  const auto late = run("late");
  options.first_model_seconds = 0;
  const auto early = run("early");
  EXPECT_EQ(late.first, 0);
  EXPECT_EQ(early.first, 2);
  EXPECT_EQ(early.second, late.second);
}

TEST(PresetTest, UsesTheFullSoftmaxWhereThatIsCheap) {
  constexpr double kTwoCores = 8e10, kGpu = 2e13;
  EXPECT_EQ(preset_recipe("medium", {900'000, 10'000, kGpu}).num_samples, 0);
  EXPECT_GT(preset_recipe("medium", {900'000, 200'000, kGpu}).num_samples, 0);
  EXPECT_GT(preset_recipe("small", {900'000, 10'000, kTwoCores}).num_samples, 0);
}

Recipe recipe_for(int64_t text_tokens, double seconds, bool kaldi_compatible = true) {
  FitOptions options;
  options.time_limit = seconds;
  options.kaldi_compatible = kaldi_compatible;
  testing::internal::CaptureStderr();
  Recipe recipe = auto_recipe({text_tokens, 10'000, 8e10}, seconds > 0 ? 30 : 10, options);
  testing::internal::GetCapturedStderr();
  return recipe;
}

// The table of docs/fit.md.
TEST(PresetTest, AutoFitsTheNetworkToTheTextAndTheBudget) {
  const int cells[][4] = {{192, 192, 192, 192}, {256, 128, 448, 448}, {256, 128, 256, 384}};
  const int64_t texts[] = {100'000, 1'000'000, 21'000'000};
  const double budgets[] = {0, 60, 600, 3600};
  for (int t = 0; t < 3; ++t) {
    for (int b = 0; b < 4; ++b) {
      EXPECT_THAT(recipe_for(texts[t], budgets[b]).xconfig,
                  testing::HasSubstr(fmt::format("cell-dim={} ", cells[t][b])))
          << texts[t] << " in " << budgets[b];
    }
  }
  EXPECT_EQ(recipe_for(21'000'000, 600).dropout, 0);
  EXPECT_GT(recipe_for(1'000'000, 600).dropout, recipe_for(1'000'000, 60).dropout);
}

TEST(PresetTest, NgramsComeOnlyOnRequestAndForOnePass) {
  const auto has_ngrams = testing::HasSubstr("ngrams=");
  EXPECT_THAT(recipe_for(21'000'000, 600, false).xconfig, has_ngrams);
  EXPECT_THAT(recipe_for(21'000'000, 600, true).xconfig, testing::Not(has_ngrams));
  EXPECT_THAT(recipe_for(1'000'000, 600, false).xconfig, testing::Not(has_ngrams));
}

TEST(PresetTest, TheSmallNetworkIsHeldBackLessOnALongText) {
  const auto expect = [](const char* preset, int64_t tokens, float dropout_epochs, float average) {
    SCOPED_TRACE(tokens);
    const Recipe recipe = preset_recipe(preset, {tokens, 10'000, 8e10});
    EXPECT_FLOAT_EQ(recipe.dropout_epochs, dropout_epochs);
    EXPECT_FLOAT_EQ(recipe.average, average);
  };
  expect("small", 50'000, 3, 0.3F);
  expect("small", 500'000, 3, 0.3F);
  expect("small", 1'000'000, 6, 0.15F);
  expect("small", 100'000'000, 7.5F, 0.12F);
  expect("medium", 1'000'000, 3, 0.3F);
}

}  // namespace
}  // namespace buna
