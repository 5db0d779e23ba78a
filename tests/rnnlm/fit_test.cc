#include "rnnlm/fit/fit.h"

#include "matrix/cpu_device.h"
#include "rnnlm/model_description.h"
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

BUNA_TEST_ON_EVERY_DEVICE(FitTest);

}  // namespace
}  // namespace buna
