#include "nnet/config/xconfig.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <limits>

#include "nnet/config/descriptor.h"
#include "nnet/layers/dropout.h"
#include "nnet/layers/lstm.h"
#include "support/errors.h"

namespace buna {
namespace {

constexpr const char* kInput = "input dim=40 name=input\n";
constexpr const char* kOutput = "\noutput-layer name=output dim=40 include-log-softmax=false\n";

Network parse(const std::string& layers) {
  return parse_xconfig(kInput + layers + kOutput, "xconfig", 1);
}

double stddev(ConstView values) {
  const Matrix copy(values);
  double sum = 0;
  for (const float value : copy.values()) sum += value * value;
  return std::sqrt(sum / values.size());
}

TEST(Descriptors, AreNormalized) {
  const std::vector<std::string> layers{"a", "b"};
  const std::pair<const char*, const char*> cases[] = {
      {" a ", "a"},
      {"Append(0,IfDefined(-3),[-2])", "Append(b, IfDefined(Offset(b, -3)), a)"},
      {"IfDefined(Offset(Append(a, Offset(b, 1)), -2))",
       "Append(IfDefined(Offset(a, -2)), IfDefined(Offset(b, -1)))"},
      {"Scale(2, Sum(a, Scale(-0.25, Offset(IfDefined(b), -1)), a))",
       "Sum(Scale(2, a), Sum(IfDefined(Offset(Scale(-0.5, b), -1)), Scale(2, a)))"},
      {"Sum(Append(a, b), Append(b, a))", "Append(Sum(a, b), Sum(b, a))"},
      {"IfDefined(Sum(-1, IfDefined(-2)))",
       "Sum(IfDefined(Offset(b, -1)), IfDefined(Offset(b, -2)))"},
  };
  for (const auto& [text, normal] : cases) {
    EXPECT_EQ(format_descriptor(parse_descriptor(text, layers)), normal);
    EXPECT_EQ(format_descriptor(parse_descriptor(normal)), normal);
  }
}

TEST(Xconfig, ResolvesInputs) {
  const Network network = parse(
      "relu-dropout-layer name=a dim=40 dropout-per-dim=true  # two layers\n\n"
      "no-op-component name=b input=Append(Sum(Scale(0.5, input), a), IfDefined(-2))");
  ASSERT_EQ(network.layers.size(), 4);
  const auto& dropout = *network.layers[1].as<DropoutKind>();
  EXPECT_EQ(dropout.mask, DropoutMask::kPerSequence);
  EXPECT_TRUE(dropout.inverted);
  using testing::ElementsAre, testing::FieldsAre;
  EXPECT_THAT(network.layers[2].input,
              ElementsAre(ElementsAre(FieldsAre(Term::kNetworkInput, 0, 0.5F), FieldsAre(1, 0, 1)),
                          ElementsAre(FieldsAre(1, 2, 1))));
  EXPECT_EQ(network.dim(2), 80);
  EXPECT_EQ(network.output_dim(), 40);
  EXPECT_EQ(network.parameter_count(), 40 * 41 + 40 * 81);
}

TEST(Xconfig, DrawsParametersAsKaldiDoes) {
  const Network network = parse("relu-layer name=a dim=900\nfast-lstm-layer name=b cell-dim=200");
  const std::vector<const Tensor*> components = network.parameters();
  ASSERT_EQ(components.size(), 4);
  const ConstView first = components[0]->values.view();
  EXPECT_NEAR(stddev(first.col_range(0, 40)), 1 / std::sqrt(40), 0.003);
  EXPECT_NEAR(stddev(first.col_range(40, 1)), 1, 0.1);
  EXPECT_NEAR(stddev(components[1]->values.view().col_range(0, 1100)), 1 / std::sqrt(1100), 1e-3);
  EXPECT_NEAR(stddev(components[2]->values.view()), 1, 0.1);
  EXPECT_EQ(stddev(components[3]->values.view()), 0);
}

TEST(Xconfig, PassesOptionsToComponents) {
  const Network network = parse(
      "lstmp-layer name=a cell-dim=12 delay=-2 decay-time=8 l2-regularize=0.5 zeroing-interval=7 "
      "ng-affine-options=\"rank-in=3 max-change=2\" ng-per-element-scale-options='rank=2'");
  const auto& lstm = *network.layers[0].as<LstmKind>();
  const std::vector<Tensor>& tensors = network.layers[0].tensors;
  EXPECT_EQ(lstm.recurrent_dim, 3);
  EXPECT_EQ(network.dim(0), 6);
  EXPECT_THAT(lstm.recurrent_truncation, testing::FieldsAre(0.75F, 30, 15, 7, 2));
  EXPECT_EQ(tensors[2].name, "a.W_c.xr");
  EXPECT_EQ(tensors[2].max_change, 2);
  EXPECT_THAT(tensors[2].natural_gradient, testing::Optional(testing::FieldsAre(3, 6, 4, 2000, 4)));
  EXPECT_EQ(tensors[5].l2_regularize, 0.5F);
  EXPECT_EQ(tensors[5].max_change, 0);
  EXPECT_THAT(tensors[5].natural_gradient,
              testing::Optional(testing::FieldsAre(2, 80, 10, 2000, 4)));
}

TEST(Xconfig, GivesAnOptionToEveryStageThatHasIt) {
  const Network network = parse(
      "relu-renorm-batchnorm-layernorm-layer name=a dim=4 target-rms=0.5 epsilon=0.25 "
      "max-change=3");
  for (const int layer : {0, 1})
    EXPECT_THAT(format_fields(network.layers[layer].kind->fields()),
                testing::HasSubstr("target-rms=0.5"));
  for (const int layer : {1, 2})
    EXPECT_THAT(format_fields(network.layers[layer].kind->fields()),
                testing::HasSubstr("epsilon=0.25"));
  for (const int layer : {0, 2}) EXPECT_EQ(network.layers[layer].tensors[0].max_change, 3);
}

TEST(Xconfig, RefusesABadLineByItsNumber) {
  std::string deep;
  for (int i = 0; i < 100000; ++i) deep += "Sum(";
  const std::string relu = "relu-layer name=a dim=4 ", lstm = "fast-lstmp-layer name=a cell-dim=8 ";
  const std::pair<std::string, const char*> cases[] = {
      {"relu-attention-layer name=a dim=4", "unknown layer"},
      {"relu-dropout-dropout-layer name=a dim=4", "unknown layer"},
      {"batchnorm-component name=a epsilon=0", "must be positive"},
      {"relu-layer name=a", "dim= is missing"},
      {"relu-layer name=a dim = 4", "no space before the ="},
      {"relu-layer name=a dim=0", "from 1 to"},
      {"relu-layer name=1a dim=4", "not a name"},
      {"relu-layer name=input dim=4", "earlier layer is named input"},
      {"input name=ivector dim=4", "only one input"},
      {"output-layer name=output dim=4", "include-log-softmax=false"},
      {relu + "target-rms=1", "unknown option target-rms"},
      {relu + "dim=5", "given twice"},
      {relu + "max-change=nan", "finite"},
      {relu + "max-change=-1", "max-change is -1"},
      {relu + "ng-affine-options=\"rank=1\"", "unknown option rank"},
      {relu + "ng-affine-options=\"alpha=1", "not closed"},
      {relu + "input=a", "no earlier layer is named a"},
      {relu + "input=Append(0, IfDefined(1))", "looks ahead"},
      {relu + "input=Append(0, -1)", "inside IfDefined"},
      {relu + "input=IfDefined(Sum(0, -1))", "different delays"},
      {relu + "input=IfDefined(-2147483648)", "at most 1000 steps"},
      {relu + "input=Sum(0, Scale(2, IfDefined(-1)))", "two different scales"},
      {relu + "input=Sum(0, Append(0, 0))", "numbers of parts"},
      {relu + "input=Round(input, 2)", "not one of"},
      {relu + "input=Append(0, 0", "expected `)`"},
      {relu + "input=Append(0, 0))", "unexpected"},
      {relu + "input=" + deep, "too deeply"},
      {lstm + "delay=1", "from -1000 to -1"},
      {lstm + "decay-time=1", "longer than the delay"},
      {lstm + "input=IfDefined(-1)", "no first step"},
      {"fast-lstm-layer name=a cell-dim=100000", "too large"},
      {"dropout-layer name=a dropout-proportion=1", "less than 1"},
  };
  for (const auto& test : cases) {
    EXPECT_REFUSED(parse(test.first), "xconfig:2: ") << test.second;
    EXPECT_REFUSED(parse(test.first), test.second);
  }
}

TEST(Xconfig, RefusesLayersThatDoNotFitTogether) {
  EXPECT_REFUSED(parse("relu-layer name=a dim=4\nno-op-component name=b input=Sum(a, input)"),
                 "xconfig:3: layer b: the terms of a sum have dimensions 4 and 40");
  EXPECT_REFUSED(parse("relu-layer name=a dim=4 input=IfDefined(-1)\n"
                       "relu-layer name=b dim=4 input=IfDefined(-1)"),
                 "a cannot be delayed");
  EXPECT_REFUSED(parse(kOutput), "must be the last");
  EXPECT_REFUSED(parse_xconfig(kInput, "xconfig", 0), "no output-layer");
  EXPECT_REFUSED(parse_xconfig(kOutput, "xconfig", 0), "name=input dim=...` first");
}

TEST(Network, FindsADimensionThatHasHalfAMillionLongPaths) {
  std::string text = "input dim=1 name=input\n";
  for (int i = 0; i < 319; ++i) {
    text += fmt::format("no-op-component name=a{} input={}\n", i, i < 300 ? "0" : "Append(0, 0)");
  }
  text += "output-layer name=output dim=1 include-log-softmax=false\n";
  EXPECT_EQ(parse_xconfig(text, "xconfig", 0).dim(318), 1 << 19);
}

TEST(Network, ValidationNamesTheFault) {
  const Network valid = parse("lstm-layer name=a cell-dim=3");
  const auto validate_after = [&](const std::function<void(Network&, LstmKind&)>& damage) {
    Network network = valid;
    const auto lstm = std::make_shared<LstmKind>(*valid.layers[0].as<LstmKind>());
    network.layers[0].kind = lstm;
    damage(network, *lstm);
    network.validate();
  };
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_REFUSED(
      validate_after([](auto& network, auto&) { network.tensors()[1]->values(2, 0) = kNan; }),
      "layer a: component a.W_f.xr: a parameter is not finite");
  EXPECT_REFUSED(validate_after([](auto&, auto& lstm) { lstm.cell_truncation.scale = kNan; }),
                 "must be finite");
  EXPECT_REFUSED(validate_after([](auto&, auto& lstm) { lstm.fast = true; }), "7 tensors, not 2");
  EXPECT_REFUSED(validate_after([](auto& network, auto&) { network.input_dim = 2; }),
                 "3 x 6 are needed");
  EXPECT_REFUSED(validate_after([](auto& network, auto&) { network.output[0][0].source = 2; }),
                 "earlier layer");
}

}  // namespace
}  // namespace buna
