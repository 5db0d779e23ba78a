#include "io/options.h"

#include "base/log.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class OptionsTest : public testing::Test {
 protected:
  void TearDown() override { set_verbosity(0); }

  // Runs a program that takes one or two arguments, and returns its exit status.
  int run(std::vector<const char*> arguments) {
    arguments.insert(arguments.begin(), "bin/tool");
    testing::internal::CaptureStderr();
    const int status = run_program(arguments.size(), arguments.data(), [&](Options& options) {
      options.add("binary", &binary, "Binary");
      options.add("count", &count, "How many");
      options.add("rnnlm.l2_regularize", &l2, "Weight decay");
      options.add("name", &name, "A name");
      options.add("model", &models, "Repeatable");
      options.add("weight", &weights, "Repeatable");
      options.ignore("optimization.");
      options.ignore("debug");
      positional = options.parse("Usage: tool A [B]", 1, 2);
      count_given = options.given("count");
    });
    log = testing::internal::GetCapturedStderr();
    return status;
  }

  bool binary = false, count_given = false;
  int count = 5;
  float l2 = 0.1f;
  std::string name = "x", log;
  std::vector<std::string> positional, models;
  std::vector<double> weights{1};
};

TEST_F(OptionsTest, FollowsKaldisSyntax) {
  EXPECT_EQ(run({"--binary", "--count=1", "--COUNT= 2 ", "--rnnlm.l2-regularize=1e-05", "--name=",
                 "--optimization.any=1", "--debug", "--verbose=2", "it's |", "--count=3"}),
            0);
  EXPECT_TRUE(binary);
  EXPECT_EQ(count, 3);
  EXPECT_TRUE(count_given);
  EXPECT_EQ(l2, 1e-5f);
  EXPECT_EQ(name, "");
  EXPECT_EQ(verbosity(), 2);
  EXPECT_THAT(positional, ElementsAre("it's |"));
  EXPECT_THAT(log, testing::EndsWith(" --verbose=2 'it'\\''s |' --count=3 \n"));

  EXPECT_EQ(run({"--binary=F", "--print-args=0", "--", "--name=y", "-"}), 0);
  EXPECT_FALSE(binary || count_given);
  EXPECT_THAT(positional, ElementsAre("--name=y", "-"));
  EXPECT_EQ(log, "");
}

TEST_F(OptionsTest, RefusesBadOptions) {
  for (const char* option : {"--binary=yes", "--binary=", "--count=1.0", "--count", "--name",
                             "--rnnlm.l2_regularize=nan", "--cou=1", "--=1", "--debugger"}) {
    EXPECT_EQ(run({option, "a"}), 255) << option;
    EXPECT_THAT(log, HasSubstr("ERROR (tool["));
  }
}

TEST_F(OptionsTest, LetsTheCommandLineOverrideAConfigFile) {
  const TempDir dir;
  const std::string good =
      "--config=" + dir.write("good", "\357\273\277--count=7 # seven\r\n\r\n\t--name=a b");
  EXPECT_EQ(run({"--count=8", good.c_str(), "a"}), 0);
  EXPECT_EQ(count, 8);
  EXPECT_EQ(name, "a b");

  const std::string bad = "--config=" + dir.write("bad", "\n--count=x\n");
  EXPECT_EQ(run({bad.c_str(), "a"}), 255);
  EXPECT_THAT(log, HasSubstr("bad:2: --count needs an integer, not 'x'"));
}

TEST_F(OptionsTest, NeverTakesAnOptionForAnArgument) {
  EXPECT_EQ(run({"a", "--count=1"}), 0);
  EXPECT_EQ(count, 1);
  EXPECT_THAT(positional, ElementsAre("a"));
  for (const char* mistyped : {"--cuont=1", "-count=1", "\u2013count=1", "-x"}) {
    EXPECT_EQ(run({"a", mistyped}), 255) << mistyped;
  }
  EXPECT_EQ(run({"-1", "--", "-x"}), 0);
  EXPECT_THAT(positional, ElementsAre("-1", "-x"));
}

TEST_F(OptionsTest, PartsAConfigLineOnlyIfItIsAllOptions) {
  const TempDir dir;
  const auto read = [&](const char* line) {
    return run({("--config=" + dir.write("config", line)).c_str(), "a"});
  };
  EXPECT_EQ(read("--name=y --count=-2\t--binary\n"), 0);
  EXPECT_EQ(name, "y");
  EXPECT_EQ(count, -2);
  EXPECT_TRUE(binary);
  EXPECT_EQ(read("--name=copy --binary=false 1.raw - |\n"), 0);
  EXPECT_EQ(name, "copy --binary=false 1.raw - |");
  EXPECT_EQ(read("--count=1 --cuont=2\n"), 255);
}

TEST_F(OptionsTest, CollectsRepeatedOptionsFromOneSource) {
  const TempDir dir;
  const std::string config =
      "--config=" + dir.write("config", "--model=a --weight=2\n--model=b --weight=3\n");
  EXPECT_EQ(run({"--model=c", config.c_str(), "--model=d", "a"}), 0);
  EXPECT_THAT(models, ElementsAre("c", "d"));
  EXPECT_THAT(weights, ElementsAre(2, 3));
}

TEST_F(OptionsTest, ShowsUsage) {
  testing::internal::CaptureStdout();
  EXPECT_EQ(run({"--count=9", "--help"}), 0);
  const std::string help = testing::internal::GetCapturedStdout();
  EXPECT_THAT(help, testing::StartsWith("Usage: tool A [B]\n"));
  EXPECT_THAT(help, testing::ContainsRegex("--count=5 +How many"));
  EXPECT_EQ(run({}), 1);
  EXPECT_THAT(log, testing::HasSubstr("Usage: tool A [B]\n"));
  EXPECT_EQ(run({"a", "b", "c"}), 1);
}

}  // namespace
}  // namespace buna
