#include "formats/kaldi/nnet3_file.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <limits>

#include "base/random.h"
#include "io/fields.h"
#include "nnet/layers/feed_forward.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

constexpr const char* kSmall = R"(input dim=2 name=input
relu-renorm-layer name=a dim=2 input=Append(0, IfDefined(-1))
fast-lstmp-layer name=b cell-dim=4
lstm-layer name=c cell-dim=1
output-layer name=output dim=2 include-log-softmax=false
)";

// Every layer has dimension 6, so that any two can be summed.
std::string random_xconfig(Random& random) {
  static constexpr const char* kLayers[] = {
      "relu-renorm-layer dim=6 target-rms=0.5 l2-regularize=0.01",
      "relu-layer dim=6 learning-rate-factor=2",
      "sigmoid-layer dim=6 self-repair-lower-threshold=0.125",
      "tanh-renorm-dropout-layer dim=6 dropout-per-dim=true",
      "relu-dropout-layer dim=6 dropout-per-frame=true dropout-inverted=true",
      "affine-layer dim=6 orthonormal-constraint=-1",
      "linear-component dim=6 rank-in=2",
      "linear-component dim=6 use-natural-gradient=false",
      "lstm-layer cell-dim=6 delay=-3 decay-time=12",
      "lstmp-layer cell-dim=6 recurrent-projection-dim=6 non-recurrent-projection-dim=0",
      "lstmp-layer cell-dim=5 recurrent-projection-dim=2 non-recurrent-projection-dim=4",
      "fast-lstm-layer cell-dim=6 clipping-threshold=3",
      "fast-lstmp-layer cell-dim=3 recurrent-projection-dim=3 delay=-2",
      "relu-batchnorm-dropout-layer dim=6 target-rms=0.25",
      "batchnorm-component epsilon=0.5",
      "renorm-component",
      "no-op-component",
      "dropout-layer dropout-proportion=0.25",
  };
  std::vector<std::string> names{"input"};
  std::string text = "input dim=6 name=input\n";
  for (uint64_t count = 1 + random.below(8); names.size() <= count;) {
    const std::string_view layer = kLayers[random.below(std::size(kLayers))];
    const std::string other = names[random.below(names.size())];
    const std::string inputs[] = {
        "0", fmt::format("Scale(0.5, Sum(0, IfDefined(Offset({}, -2))))", other),
        fmt::format("Append(IfDefined(-1), {})", other)};
    const bool keeps_dim = layer.find("dim=") == std::string_view::npos;
    names.push_back(fmt::format("layer{}", names.size()));
    text += fmt::format("{} name={} input={}\n", layer, names.back(),
                        inputs[random.below(keeps_dim ? 2 : 3)]);
  }
  return text + "output-layer name=output dim=6 include-log-softmax=false param-stddev=1\n";
}

std::string replaced(std::string text, std::string_view old_text, std::string_view new_text) {
  const size_t at = text.find(old_text);
  EXPECT_NE(at, std::string::npos) << old_text;
  return text.replace(at, old_text.size(), new_text);
}

class ModelFile : public testing::Test {
 protected:
  std::string bytes(const Network& network, bool binary = false) const {
    write_nnet3(network, dir_.path("out.raw"), binary);
    return dir_.read("out.raw");
  }
  Network read(std::string_view content) const {
    // Overwriting a file makes ext4 wait for the disk, and some tests come here thousands of times.
    std::filesystem::remove(dir_.path("in.raw"));
    return read_nnet3(dir_.write("in.raw", content));
  }
  std::string small(bool binary = false) const {
    return bytes(parse_network_config(kSmall, "xconfig", 0), binary);
  }

 private:
  TempDir dir_;
};

TEST_F(ModelFile, RandomNetworksSurviveBothForms) {
  Random random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const std::string xconfig = random_xconfig(random);
    SCOPED_TRACE(xconfig);
    const Network network = parse_network_config(xconfig, "xconfig", trial);
    const Network copy = read(bytes(network, true));
    ASSERT_EQ(copy.parameters().size(), network.parameters().size());
    for (size_t i = 0; i < copy.parameters().size(); ++i) {
      EXPECT_EQ(copy.parameters()[i]->name, network.parameters()[i]->name);
      EXPECT_EQ(copy.parameters()[i]->values.values(), network.parameters()[i]->values.values());
    }
    const std::string text = bytes(network);
    EXPECT_EQ(bytes(copy), text);
    EXPECT_EQ(bytes(read(text)), text);
  }
}

TEST_F(ModelFile, NodesMayHaveAnyOrderAndNames) {
  const std::string text = small();
  const size_t begin = text.find("input-node"), end = text.find("\n\n");
  std::vector<std::string_view> lines =
      split_at(std::string_view(text).substr(begin, end - begin), '\n');
  Random random(2);
  for (int trial = 0; trial < 10; ++trial) {
    random.shuffle(lines);
    std::string shuffled = "<Nnet3> ";
    for (const std::string_view line : lines) shuffled.append("\n").append(line);
    EXPECT_EQ(bytes(read(shuffled + text.substr(end))), text);
  }

  std::string renamed = text;
  for (const char* name : {"a.relu", "b.rp", "b.cr_trunc", "c.i_t", "c.W_f.xr", "c.c1"}) {
    const std::string other = fmt::format("x{}", random.bits());
    while (renamed.find(name) != std::string::npos) renamed = replaced(renamed, name, other);
  }
  EXPECT_EQ(read(renamed).layers.size(), 4);
  EXPECT_EQ(bytes(read(renamed)), renamed);
}

TEST_F(ModelFile, AChainIsSplitWhereSomethingElseReadsIt) {
  const Network network = read(replaced(small(), "name=output input=output.affine",
                                        "name=output input=Sum(output.affine, a.relu)"));
  ASSERT_EQ(network.layers.size(), 5);
  const auto& first = *network.layers[0].as<FeedForwardKind>();
  EXPECT_TRUE(first.outputs > 0 && first.nonlinearity == Nonlinearity::kRelu && !first.target_rms);
  EXPECT_EQ(network.output[0][1].source, 0);
}

TEST_F(ModelFile, NamesThatClashOrAreMissingAreMended) {
  Network network = parse_network_config(kSmall, "xconfig", 0);
  for (Layer& layer : network.layers) layer.name.clear();
  network.parameters()[0]->name = "output";
  EXPECT_EQ(read(bytes(network)).parameter_count(), network.parameter_count());
}

TEST_F(ModelFile, OldFilesAreRead) {
  std::string text = replaced(small(), "</NaturalGradientAffineComponent>",
                              "<MaxChangePerSample> 0 <IsGradient> F <UpdateCount> 1 "
                              "<ActiveScalingCount> 2 <MaxChangeScaleStats> 3 "
                              "<NaturalGradientAffineComponent>");
  text = replaced(
      text, "<OderivRms>  [ ]\n<OderivCount> 0 <NumDimsSelfRepaired> 0 <NumDimsProcessed> 0 ", "");
  text = replaced(text, "<NormalizeComponent> <InputDim>", "<NormalizeComponent> <Dim>");
  EXPECT_EQ(bytes(read(replaced(text, "<Scale> 1 ", ""))), small());
}

TEST_F(ModelFile, EveryTruncationIsRefused) {
  for (const bool binary : {true, false}) {
    const std::string whole = small(binary);
    for (size_t size = 0; size + 1 < whole.size(); ++size) {
      EXPECT_REFUSED(read(whole.substr(0, size)), "in.raw") << size;
    }
  }
}

TEST_F(ModelFile, DamagedBytesAreRefusedOrGiveAValidNetwork) {
  const std::string whole = small(true);
  Random random(3);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string damaged = whole;
    damaged[random.below(whole.size())] = static_cast<char>(random.bits());
    try {
      EXPECT_EQ(read(damaged).layers.size(), 4);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("in.raw"));
    }
  }
}

TEST_F(ModelFile, WhatDoesNotFitIsRefusedByName) {
  struct Case {
    const char *old_text, *new_text, *message;
  };
  const Case cases[] = {
      {"<RectifiedLinearComponent>", "<LogSoftmaxComponent>", "node a.relu: the type"},
      {"<AddLogStddev> F", "<AddLogStddev> T", "node a.renorm: <AddLogStddev>"},
      {"Offset(b.c_trunc, -1)", "Offset(b.c_trunc, -2)",
       "node b.lstm_nonlin (LstmNonlinearityComponent) is not part"},
      {"b.rp dim-offset=0", "b.rp dim-offset=1", "is not part of a supported layer"},
      {"b.rp dim-offset=0", "b.rp dim-offset=2", "node b.r: the range"},
      {"input=c.c_t", "input=c.h_t", "is not part of a supported layer"},
      {"input=c.m_t\noutput", "input=c.c_t\noutput", "reads c.c_t, which is inside an LSTM"},
      {"Offset(input, -1)", "Offset(a.renorm, -1)", "node a.renorm is in a loop"},
      {"IfDefined(Offset(input, -1))", "Offset(input, -1)", "node a.affine: in"},
      {"input=a.relu", "input=nothing", "no node is named nothing"},
      {"input=a.relu", "input=output", "the output cannot be an input"},
      {"name=a.relu", "name=a.renorm", "two nodes are named a.renorm"},
      {"component=c.f ", "component=c.i ", "another node uses c.i"},
      {"name=input dim=2", "name=input dim=3", "node a.affine: its input has dimension 6"},
      {"<NumComponents> 25", "<NumComponents> 2000000000", "expected <ComponentName>"},
      {"<BiasParams>  [", "<BiasParams>  [ 1", "3 biases"},
      {"<BiasParams>  [ 0 0", "<BiasParams>  [ 0 inf", "output.affine: a parameter is not finite"},
  };
  const std::string text = small();
  for (const Case& test : cases) {
    EXPECT_REFUSED(read(replaced(text, test.old_text, test.new_text)), test.message);
  }
}

TEST_F(ModelFile, TwoOutputsOfOneLstmAreRefused) {
  const std::string text =
      bytes(parse_network_config(replaced(kSmall, "fast-lstmp", "fast-lstm"), "xconfig", 0));
  const char* twin =
      "dim-range-node name=twin input-node=b.lstm_nonlin dim-offset=4 dim=4\noutput-node";
  EXPECT_REFUSED(read(replaced(text, "output-node", twin)), "node twin");
}

TEST_F(ModelFile, ALyingSizeIsRefused) {
  std::string lying = small(true);
  lying.replace(lying.find("FM \4") + 4, 9, "\xff\xff\xff\x7f\4\xff\xff\xff\x7f");
  EXPECT_REFUSED(read(lying), "a.affine");
}

TEST_F(ModelFile, NonFiniteParametersAreNotWritten) {
  Network network = parse_network_config(kSmall, "xconfig", 0);
  network.parameters()[2]->values(1, 1) = std::numeric_limits<float>::infinity();
  EXPECT_REFUSED(bytes(network), "b.lstm_nonlin: a parameter is not finite");
}

TEST(Nnet3Config, ErrorsNameTheLine) {
  const auto parse = [](const std::string& line) {
    parse_network_config("# comment\ninput-node name=input dim=2\n" + line, "config", 0);
  };
  EXPECT_REFUSED(parse("component name=a type=TanhComponent dim=2 rank=1"),
                 "config:3: unknown option rank");
  EXPECT_REFUSED(parse("component name=a type=LogSoftmaxComponent dim=2"), "config:3: the type");
  EXPECT_REFUSED(parse(""), "config: no node is named output");
}

}  // namespace
}  // namespace buna
