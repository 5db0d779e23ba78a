// The learners, schedules and regularizers, through Optimizer and its flags.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "formats/paddle/parameter_file.h"
#include "io/fields.h"
#include "learn/options/learner_flags.h"
#include "learn/reference_learner.h"
#include "learn/regularizer.h"
#include "matrix/cpu_device.h"
#include "support/devices.h"
#include "support/errors.h"
#include "support/random_matrix.h"
#include "support/shared_data.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

using testing::ElementsAre;
using Floats = std::vector<float>;
using Json = nlohmann::json;

constexpr int kRows = 7, kCols = 37;

template <typename T>
auto near(const std::vector<T>& wanted, float tolerance = 1e-5F) {
  return testing::Pointwise(testing::FloatNear(tolerance), Floats(wanted.begin(), wanted.end()));
}

std::vector<std::string> all_learners() {
  const std::string names = learner_names();
  const std::vector<std::string_view> each = split_at(names, '|');
  return {each.begin(), each.end()};
}

// From flags without their dashes.
OptimizerOptions options_of(std::string_view text, const std::string& groups = "") {
  std::vector<std::string> arguments{"", "--print-args=false", "--groups=" + groups};
  while (!trim(text).empty()) arguments.push_back("--" + std::string(take_field(&text)));
  LearnerFlags flags;
  Options options(arguments);
  flags.add_to(options);
  options.parse("", 0);
  return flags.resolve();
}

// One parameter in training.
struct Rig {
  Rig(Device& device, const Matrix& start, const OptimizerOptions& options, bool sparse = false)
      : device(device),
        w(device, start.view()),
        g(device),
        rows(device),
        optimizer(device, {{"w", w.view(), {}, sparse, {start.cols() - 1}}}, options) {}

  // `gradient` points downhill. Of `listed` rows only, if there are any.
  bool step(const Matrix& gradient, double samples = 1, const std::vector<int32_t>& listed = {}) {
    time.samples = samples;
    time.seed = mix(0, time.number);
    if (!optimizer.begin_update(time)) return false;
    pass(gradient, Stitch::kNone, listed);
    ++time.number;
    time.samples_seen += static_cast<int64_t>(samples);
    return true;
  }
  void pass(const Matrix& gradient, Stitch stitch, const std::vector<int32_t>& listed = {}) {
    Matrix uphill(listed.empty() ? gradient.rows() : listed.size(), gradient.cols());
    for (int r = 0; r < uphill.rows(); ++r) {
      for (int c = 0; c < uphill.cols(); ++c) {
        uphill(r, c) = -gradient(listed.empty() ? r : listed[r], c);
      }
    }
    g.upload(uphill.view());
    rows.upload(listed);
    optimizer.set_gradient(0, g.view(), rows.data());
    device.begin_step();
    optimizer.update(stitch);
    device.end_step();
  }
  Floats values() const { return download(device, w.view()).values(); }
  std::vector<Floats> state() const {
    std::vector<Floats> all;
    for (const View& view : optimizer.state().views) all.push_back(download(device, view).values());
    return all;
  }

  Device& device;
  DeviceMatrix w, g;
  DeviceArray<int32_t> rows;
  Optimizer optimizer;
  UpdateTime time;
};

class LearnersTest : public DeviceTest {
 protected:
  Matrix draw() { return gaussian_matrix(kRows, kCols, random_); }
  // Zeros outside `rows`.
  Matrix draw(const std::vector<int32_t>& rows) {
    Matrix some(kRows, kCols);
    const Matrix all = draw();
    for (const int32_t r : rows) std::copy_n(all.row(r), kCols, some.row(r));
    return some;
  }

  Random random_{1};
  const Matrix start_ = draw();
  const std::vector<std::vector<int32_t>> touched_{{3, 0}, {5}, {1, 5, 0}, {5}, {3, 6}};
};

TEST_P(LearnersTest, MatchThePlainLoop) {
  for (const std::string& learner : all_learners()) {
    if (learner == "muon") continue;
    const LearnerKind kind = parse_learner(learner);
    const bool moves =
        kind != LearnerKind::kSgd && !traits_of(kind).has(LearnerTraits::kMultipliers);
    for (const std::string& more : {
             std::string("learning-rate=0.03,0.01x2,0.02/sample@4 clip=0.3 l1=0.05 l2=0.02"),
             std::string("learning-rate=0.1/minibatch clip-norm=3 max-change=1e9 unit-gain=false"),
             std::string("learning-rate=0.1/8 mean-gradient average-multiplier l2=0.1 "
                         "variance-momentum=30/tau") +
                 (moves ? " momentum=0.8,0.5/4@5" : ""),
         }) {
      SCOPED_TRACE(testing::Message() << learner << ' ' << more);
      const OptimizerOptions options =
          options_of(fmt::format("learner={} epsilon=0.01 inner-epsilon {}", learner, more));
      Rig rig(device(), start_, options);
      ReferenceLearner plain(options.learner, {start_.values().begin(), start_.values().end()});
      for (const int samples : {4, 2, 8, 1}) {
        const Matrix gradient = draw();
        rig.time.samples = samples;
        plain.update({gradient.values().begin(), gradient.values().end()}, rig.time);
        rig.step(gradient, samples);
      }
      EXPECT_THAT(rig.values(), near(plain.w));
    }
  }
}

TEST_P(LearnersTest, EpsilonIsOutsideUnlessAskedFor) {
  for (const char* learner : {"adagrad", "adam"}) {
    Rig rig(
        device(), Matrix(1, 2),
        options_of(fmt::format("learner={} learning-rate=1 epsilon=0.5 mean-gradient", learner)));
    rig.step(Matrix(1, 2, Floats{6, -2}), 4);
    EXPECT_THAT(rig.values(), near(Floats{-0.75, 0.5}));
  }
}

TEST_P(LearnersTest, RowSparseEqualsDense) {
  for (const char* flags :
       {"learner=sgd", "learner=sgd l1=0.3", "learner=adagrad",
        "learner=adagrad average-multiplier epsilon=0.5", "learner=adadelta epsilon=0.01",
        "learner=adagrad l1=2 proximal epsilon=0.5", "learner=sgd l1=0.3 regularize-interval=2"}) {
    SCOPED_TRACE(flags);
    Rig dense(device(), start_, options_of(flags)),
        sparse(device(), start_, options_of(flags), true);
    for (const std::vector<int32_t>& rows : touched_) {
      const Matrix gradient = draw(rows);
      dense.step(gradient, 2);
      sparse.step(gradient, 2, rows);
    }
    dense.optimizer.catch_up();
    sparse.optimizer.catch_up();
    EXPECT_THAT(sparse.values(), near(dense.values()));
    EXPECT_NE(sparse.values(), start_.values());
  }
}

TEST_P(LearnersTest, AreLazyByRow) {
  for (const std::string& learner : all_learners()) {
    SCOPED_TRACE(learner);
    Rig rig(device(), start_, options_of("learner=" + learner), true);
    rig.step(draw(), 1, {2, 4});
    const Floats before = rig.values();
    const std::vector<Floats> moments = rig.state();
    rig.step(draw(), 1, {2});
    const auto row = [](const Floats& all, int64_t r) {
      return all.empty() ? all : Floats(all.begin() + r * kCols, all.begin() + (r + 1) * kCols);
    };
    EXPECT_NE(row(rig.values(), 2), row(before, 2));
    EXPECT_EQ(row(rig.values(), 4), row(before, 4));
    for (const int m : {0, 1}) EXPECT_EQ(row(rig.state()[m], 4), row(moments[m], 4));
  }
}

TEST_P(LearnersTest, TheSixRegularizers) {
  struct Case {
    float l1, l2;
    bool multiplied;
    Floats wanted;
  };
  for (const Case& c : {Case{0.1, 0, false, {0.47, 0}},
                        {0, 0.5, false, {0.434783, -0.017391}},
                        {0.1, 0.5, false, {0.408696, 0}},
                        {0.1, 0, true, {0.44, -0.005}},
                        {0, 0.5, true, {0.384615, -0.018605}},
                        {0.1, 0.5, true, {0.338462, -0.004651}}}) {
    // AdaGrad's multipliers are 2 and 0.5 after the first gradient, and then stay.
    const Floats first = c.multiplied ? Floats{0.5, 2} : Floats{0, 0};
    Matrix start(2, 2, Floats{0.5, -0.02, 1, 1});
    const std::string flags = fmt::format("learner={} learning-rate=0.1 proximal l1={} l2={}",
                                          c.multiplied ? "adagrad" : "sgd", c.l1, c.l2);
    Rig rig(device(), start, options_of(flags), true);
    rig.step(Matrix(2, 2, Floats{first[0], first[1], 0, 0}), 1, {0});
    device().upload(rig.w.view(), start.view());
    for (int missed = 0; missed < 3; ++missed) rig.step(Matrix(2, 2), 1, {1});
    EXPECT_EQ(rig.values()[0], 0.5F);
    for (int twice = 0; twice < 2; ++twice) {
      rig.optimizer.catch_up();
      const Floats values = rig.values();
      EXPECT_THAT(Floats(values.begin(), values.begin() + 2), near(c.wanted, 1e-6F)) << flags;
    }
  }
}

TEST_P(LearnersTest, ShrinkOnceInAnIntervalAlsoWhenTheClockWraps) {
  Rig rig(device(), Matrix(1, 1, 1), options_of("l1=0.1 regularize-interval=4"));
  rig.time.number = LearnerScalars::kTimePeriod - 4;
  rig.step(Matrix(1, 1));
  device().fill(rig.w.view(), 1);
  for (const float wanted : {1.F, 1.F, 1.F, 0.96F, 0.96F}) {
    rig.step(Matrix(1, 1));
    EXPECT_THAT(rig.values(), near(Floats{wanted}));
  }
  rig.optimizer.catch_up();
  EXPECT_THAT(rig.values(), near(Floats{0.95}));
}

TEST_P(LearnersTest, NoiseIsGaussianAndNewInEachUpdate) {
  const Matrix zeros(50, 201);
  Rig rig(device(), zeros, options_of("noise=0.3,0.4@1"));
  rig.step(zeros);
  rig.step(zeros);
  double moments[5] = {};
  for (const float x : rig.values()) {
    for (int n = 1; n < 5; ++n) moments[n] += std::pow(x / 0.5, n) / zeros.view().size();
  }
  EXPECT_NEAR(moments[1], 0, 0.04);
  EXPECT_NEAR(moments[2], 1, 0.06);
  EXPECT_NEAR(moments[4], 3, 0.4);
}

TEST_P(LearnersTest, PrunedValuesStayZero) {
  const Matrix mask = pruning_mask(start_.view(), 0.8);
  for (const std::string& learner : all_learners()) {
    Rig rig(device(), start_, options_of("prune=0.8 noise=0.01 l2=0.1 learner=" + learner));
    rig.step(draw());
    rig.step(draw());
    Floats kept = rig.values();
    for (float& value : kept) value = value != 0;
    EXPECT_EQ(kept, mask.values()) << learner;
  }
}

TEST_P(LearnersTest, BackstitchLearnsOnlyFromItsSecondPass) {
  for (const std::string& learner : all_learners()) {
    SCOPED_TRACE(learner);
    const Matrix gradient = draw();
    Rig plain(device(), start_, options_of("learner=" + learner));
    Rig stitched(device(), start_, options_of("backstitch-scale=0.5 learner=" + learner));
    for (int step = 0; step < 2; ++step, ++stitched.time.number) {
      plain.step(gradient);
      stitched.optimizer.begin_update(stitched.time);
      stitched.pass(gradient, Stitch::kBack);
      stitched.pass(gradient, Stitch::kForward);
    }
    EXPECT_THAT(stitched.values(), near(plain.values()));
    EXPECT_EQ(stitched.state(), plain.state());
  }
}

TEST_P(LearnersTest, LimitTheChangeAndSkipWhatIsNotFinite) {
  for (const std::string& learner : all_learners()) {
    SCOPED_TRACE(learner);
    Rig rig(device(), Matrix(kRows, kCols),
            options_of("max-change=1e-4 max-gradient-norm=1 learner=" + learner));
    rig.step(Matrix(kRows, kCols, NAN));
    EXPECT_EQ(rig.optimizer.counts().not_finite, 1);
    rig.step(draw());
    EXPECT_NEAR(norm(Matrix(kRows, kCols, rig.values())), 1e-4, 1e-8);
  }
}

TEST_P(LearnersTest, TheStateIsAllThatResumingNeeds) {
  for (const std::string& learner : all_learners()) {
    SCOPED_TRACE(learner);
    const OptimizerOptions options =
        options_of("noise=0.01 l1=0.01 average-multiplier prune=0.2 learner=" + learner);
    Rig whole(device(), start_, options, true), resumed(device(), draw(), options, true);
    for (const std::vector<int32_t>& rows : touched_) whole.step(draw(), 3, rows);
    const std::vector<View> from = whole.optimizer.state().views,
                            to = resumed.optimizer.state().views;
    const std::vector<std::string> names = whole.optimizer.state().names;
    EXPECT_EQ(std::set(names.begin(), names.end()).size(), from.size());
    for (size_t i = 0; i < from.size(); ++i) {
      EXPECT_TRUE(all_finite(download(device(), from[i]).view()));
      device().copy(from[i], to[i]);
    }
    device().copy(whole.w.view(), resumed.w.view());
    resumed.time = whole.time;
    const Matrix gradient = draw();
    for (Rig* rig : {&whole, &resumed}) {
      rig->optimizer.catch_up();
      rig->step(gradient, 2, {0, 1});
    }
    EXPECT_EQ(resumed.values(), whole.values());
  }
}

TEST_P(LearnersTest, GroupsHaveTheirOwnLearnersAndStaticOnesNone) {
  const DeviceMatrix w(device(), Matrix(4, 1, 1).view()), g(device(), Matrix(3, 1, 2).view());
  const auto part = [](const DeviceMatrix& m, int r) { return m.view().row_range(r, 1); };
  std::vector<TrainedParameter> views{{"a.w", part(w, 0), part(g, 0)},
                                      {"b.w", part(w, 1), part(g, 1)},
                                      {"b.bias", part(w, 2), part(g, 2)},
                                      {"c", part(w, 3)}};
  views[2].rate_factor = 0.5F;
  const OptimizerOptions options =
      options_of("learner=adamw learning-rate=0.25 weight-decay=2",
                 "b.* learner=sgd; *.bias learner=sgd learning-rate=1; c rate-factor=0 l1=1");
  Optimizer optimizer(device(), views, options);
  optimizer.begin_update({});
  optimizer.update();
  EXPECT_THAT(download(device(), w.view()).values(), near(Floats{0.75, 1.2, 2, 1}));
  EXPECT_FALSE(optimizer.trains(3));
  EXPECT_TRUE(optimizer.state().views[6].empty() && optimizer.state().views[7].empty());
  EXPECT_REFUSED(options.check_groups({"b.w", "c"}), "'*.bias' matches no parameter");
}

BUNA_TEST_ON_EVERY_DEVICE(LearnersTest);

using GpuLearnersTest = LearnersTest;

TEST_P(GpuLearnersTest, SteadyUpdatesAreReplayedWhileTheSchedulesMove) {
  for (const std::string& learner : all_learners()) {
    SCOPED_TRACE(learner);
    const OptimizerOptions options = options_of(
        "learning-rate=0.01,0.02,0.03,0.04@1 noise=0.01 l1=0.01 clip-norm=1 learner=" + learner);
    const std::unique_ptr<Device> replaying = open_gpu(GpuPrecision::kFp32, {true, true});
    Rig plain(device(), start_, options), replayed(*replaying, start_, options);
    Device::Counters before;
    for (int step = 0; step < 4; ++step) {
      if (step == 1) before = replaying->counters();
      const Matrix gradient = draw();
      plain.step(gradient);
      replayed.step(gradient);
    }
    EXPECT_EQ(replaying->counters().replayed_steps, 2);
    EXPECT_EQ(replaying->counters().allocations, before.allocations);
    EXPECT_EQ(replaying->counters().waits, before.waits);
    EXPECT_EQ(replayed.values(), plain.values());
  }
}

BUNA_TEST_ON_GPUS(GpuLearnersTest);

TEST(Schedule, FollowsSamplesOrEpochs) {
  const Schedule by_samples = Schedule::parse("0.5x3, 0.3x2, 0.2/96@10");
  EXPECT_EQ(by_samples.unit, 96);
  for (const auto& [seen, value] :
       {std::pair{0, 0.5}, {29, 0.5}, {30, 0.3}, {49, 0.3}, {50, 0.2}}) {
    EXPECT_EQ(by_samples.at({1, 1, seen, 1000}), value);
    EXPECT_EQ(Schedule::parse("0.5x3,0.3x2,0.2").at({1, 1, 1000, seen / 10.0}), value);
  }
  EXPECT_DOUBLE_EQ(Schedule::parse("20/tau").compounded({1, 4}), std::exp(-0.2));
  EXPECT_EQ(Schedule::parse("0/tau").compounded({1, 4}), 0);
  for (const char* bad : {"", "1,", "-1", "nan", "inf", "1x0,2", "1/0", "1/day", "1@0", "1@2/3"}) {
    EXPECT_REFUSED(Schedule::parse(bad), "a schedule is like");
  }
}

TEST(LearnerFlags, RefuseWhatCannotWork) {
  for (const auto& bad : {std::pair{"learner=magic", "choose sgd|momentum|"},
                          {"l1=-1", "--l1=-1"},
                          {"momentum=0.5,1", "--momentum=1"},
                          {"learning-rate=0,1", "start above 0"},
                          {"learning-rate=fast", "--learning-rate=fast: expected"},
                          {"learner=adagrad momentum=0.5", "has no --momentum"},
                          {"learner=nesterov proximal", "cannot go with momentum"},
                          {"prune=1.5", "--prune"},
                          {"regularize-interval=0", "--regularize-interval"}}) {
    EXPECT_REFUSED(options_of(bad.first), bad.second);
  }
  EXPECT_REFUSED(options_of("", "w"), "followed by settings");
  EXPECT_REFUSED(options_of("", "w l2=x"), "--groups, for 'w': --l2");
  EXPECT_REFUSED(Optimizer(*make_cpu_device(1), {}, options_of("weight-decay=0.1")), "--l2");
}

TEST(LearnerFlags, NameTheLearnersThatAnIdleFlagNeeds) {
  LearnerFlags flags;
  flags.all.learner = "adamax";
  flags.all.inner_epsilon = true;
  EXPECT_REFUSED(flags.check(), "it needs adagrad, adam, adamw or muon");
  flags.all.learner = "adamw";
  flags.check();
  flags.all.average_multiplier = true;
  EXPECT_REFUSED(flags.check(), "it needs adagrad or rmsprop");
}

TEST(Pruning, KeepsTheLargest) {
  const Matrix values(2, 5, Floats{1, -3, 2, 0, -2, 2, 0.5, 0, 0, 1});
  EXPECT_THAT(pruning_mask(values.view(), 0.8).values(), ElementsAre(0, 1, 1, 0, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(pruning_mask(values.view(), 0.55).values(),
              ElementsAre(0, 1, 1, 0, 1, 1, 0, 0, 0, 0));
  EXPECT_EQ(norm(pruning_mask(values.view(), 1)), 0);
}

TEST(ParameterFile, HasPaddlesBytes) {
  const TempDir dir;
  write_parameters(dir.path("pass"), {{"w", Matrix(1, 2, Floats{1, -2}).view()}});
  EXPECT_EQ(dir.read("pass/w"),
            std::string("\0\0\0\0\4\0\0\0\2\0\0\0\0\0\0\0\0\0\x80\x3f\0\0\0\xc0", 24));
  EXPECT_THAT(read_parameter(dir.path("pass"), "w", 2, 1).value_or(Matrix()).values(),
              ElementsAre(1, -2));
}

class GoldenLearnersTest : public SharedDataTest {
 protected:
  static Json golden() { return Json::parse(shared_file("golden/learners.json")); }

  // Through the text that a user would write.
  static Schedule schedule_of(const Json& json) {
    const Json& tau = json.value("time_constant", Json());
    std::string text;
    for (size_t i = 0; i < json["pieces"].size(); ++i) {
      const Json& piece = json["pieces"][i];
      const Json& value = tau.is_null() ? piece[1] : tau.is_array() ? tau[i] : tau;
      text += fmt::format("{}{}x{}", i > 0 ? "," : "", value.dump(), piece[0].dump());
    }
    text += !tau.is_null()          ? "/tau"
            : json["ref_size"] == 0 ? "/minibatch"
                                    : "/" + json["ref_size"].dump();
    return Schedule::parse(json["epoch_size"] == 0 ? text : text + "@" + json["epoch_size"].dump());
  }

  static LearnerOptions learner_of(const Json& json) {
    const std::string name = json["learner"];
    LearnerOptions o(parse_learner(name == "momentum_sgd" ? "momentum" : name));
    o.rate = schedule_of(json["lr"]);
    if (json.contains("momentum")) o.momentum = schedule_of(json["momentum"]);
    o.variance_momentum = json.contains("variance_momentum")
                              ? schedule_of(json["variance_momentum"])
                              : Schedule(json.value("gamma", json.value("rho", 0.0)));
    o.unit_gain = json.value("unit_gain", true);
    o.mean_gradient = json.value("mean_gradient", false);
    o.average_multiplier = json.value("ave_multiplier", false);
    o.epsilon = json.value("epsilon", name == "adagrad" ? 1e-16 : 1e-6);
    o.inner_epsilon = true;
    (json.value("clip_truncate", true) ? o.clip : o.clip_norm) = json.value("clip", 0.F);
    o.l1 = json.value("l1", 0.F);
    o.l2 = json.value("l2", 0.F);
    o.step_growth = json.value("inc", 0.F);
    o.step_shrinkage = json.value("dec", 0.F);
    o.least_step = json.value("min", 0.F);
    o.largest_step = json.value("max", 0.F);
    return o;
  }
};

TEST_F(GoldenLearnersTest, EveryVectorIsMet) {
  const Json json = golden();
  const std::unique_ptr<Device> cpu = make_cpu_device(1);
  ASSERT_GE(json["vectors"].size(), 30);
  for (const Json& vector : json["vectors"]) {
    SCOPED_TRACE(vector["name"].dump());
    const LearnerOptions options = learner_of(vector);
    Rig rig(*cpu, Matrix(1, 4, json["w0"].get<Floats>()), {options, {}});
    ReferenceLearner plain(options, json["w0"]);
    for (size_t i = 0; i < json["gradients"].size(); ++i) {
      const Json& gradient = json["gradients"][i];
      UpdateTime time = rig.time;
      time.samples = vector["batch_sizes"][i];
      if (rig.step(Matrix(1, 4, gradient.get<Floats>()), time.samples))
        plain.update(gradient, time);
      const std::vector<double> wanted = vector["w_after_step"][i];
      EXPECT_THAT(rig.values(), near(wanted, json["tolerance"]["float32_abs"]));
      EXPECT_THAT(plain.w, testing::Pointwise(testing::DoubleNear(1e-7), wanted));
    }
  }
}

TEST_F(GoldenLearnersTest, EveryScheduleIsMet) {
  const Json json = golden();
  ASSERT_GE(json["schedules"].size(), 6);
  for (const Json& entry : json["schedules"]) {
    const Schedule schedule = schedule_of(entry["schedule"]);
    for (const Json& point : entry["count_to_value"]) {
      EXPECT_NEAR(schedule.at({1, 1, point[0], point[0]}), point[1].get<double>(), 1e-15);
    }
  }
}

}  // namespace
}  // namespace buna
