#include "learn/options/learner_flags.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <utility>
#include <variant>

#include "base/log.h"
#include "io/fields.h"
#include "io/option_checks.h"

namespace buna {
namespace {

struct Flag {
  const char* name;
  std::variant<bool*, int*, float*, double*, std::string*> target;
  std::string help;
};

std::vector<Flag> flags_of(GroupFlags& f) {
  return {
      {"learner", &f.learner, "One of " + boost::replace_all_copy(learner_names(), "|", ", ")},
      {"learning-rate", &f.learning_rate,
       "A number, or a schedule like 0.5x3,0.3x2,0.1/sample; by default, or if 0, the learner's"},
      {"rate-factor", &f.rate_factor, "Multiplies the rate; 0 freezes"},
      {"mean-gradient", &f.mean_gradient, "Give the learner the mean gradient, and not the sum"},
      {"momentum", &f.momentum,
       "A number or a schedule; 500/tau is a time constant of 500 samples; by default the "
       "learner's"},
      {"unit-gain", &f.unit_gain, "Momentum averages the gradients, and does not add them up"},
      {"variance-momentum", &f.variance_momentum,
       "As --momentum, for the squared gradients; also RMSProp's gamma and AdaDelta's rho"},
      {"epsilon", &f.epsilon, "Keeps an adaptive learner from dividing by 0; 0 is the learner's"},
      {"inner-epsilon", &f.inner_epsilon,
       "Add epsilon as CNTK does: under AdaGrad's root, and before Adam's correction"},
      {"average-multiplier", &f.average_multiplier,
       "AdaGrad and RMSProp divide each element's multiplier by the parameter's mean"},
      {"muon-momentum", &f.muon_momentum, "The momentum of Muon's weight matrices"},
      {"rmsprop-inc", &f.step_growth, "A step size grows by this while its sign stays"},
      {"rmsprop-dec", &f.step_shrinkage, "A step size shrinks by this otherwise"},
      {"rmsprop-min", &f.least_step, "The least step size"},
      {"rmsprop-max", &f.largest_step, "The largest step size"},
      {"clip", &f.clip, "Limits each element of the mean gradient; 0 is off"},
      {"clip-norm", &f.clip_norm, "Limits the norm of each parameter's mean gradient; 0 is off"},
      {"max-parameter-change", &f.max_change,
       "Limits the norm of each parameter's change; 0 is off"},
      {"l1", &f.l1, "The L1 penalty, for one sample"},
      {"l2", &f.l2, "The L2 penalty, for one sample"},
      {"proximal", &f.proximal,
       "Penalize as Paddle does: L2 too shrinks after the step, and both at each element's rate"},
      {"regularize-interval", &f.regularize_interval, "Shrink once in this many updates"},
      {"noise", &f.noise, "The deviation of noise added to the weights: a number or a schedule"},
      {"prune", &f.prune, "This share of each parameter, the smallest at the start, stays zero"},
  };
}

std::vector<Flag> flags_of(LearnerFlags& f) {
  std::vector<Flag> flags = flags_of(f.all);
  flags.insert(
      flags.end(),
      {{"groups", &f.groups,
        "Other flags for some parameters: 'embedding learner=adagrad l1=1e-7; out* rate-factor=0'"},
       {"max-gradient-norm", &f.max_gradient_norm,
        "Limits the norm of the whole mean gradient; 0 is off"},
       {"max-change", &f.max_change, "Limits the norm of the whole change; 0 is off"},
       {"backstitch-scale", &f.backstitch_scale,
        "The size of backstitch's backward step; 0 is off"},
       {"backstitch-interval", &f.backstitch_interval, "Backstitch one minibatch in this many"}});
  return flags;
}

template <typename Flags>
void add_flags(Flags& flags, Options& options) {
  for (const Flag& flag : flags_of(flags)) {
    std::visit([&](auto* target) { options.add(flag.name, target, flag.help); }, flag.target);
  }
}

// No number may be negative or infinite.
template <typename Flags>
void check_numbers(Flags flags) {
  for (const Flag& flag : flags_of(flags)) {
    std::visit(
        [&](auto* value) {
          if constexpr (!std::is_same_v<decltype(value), std::string*>) {
            require_at_least(flag.name, static_cast<double>(*value), 0);
          }
        },
        flag.target);
  }
}

void set_schedule(const char* name, const std::string& text, Schedule* schedule) {
  if (text.empty()) return;
  *schedule =
      with_context(fmt::format("--{}={}", name, text), [&] { return Schedule::parse(text); });
}

LearnerOptions resolve_group(const GroupFlags& flags, const LearnerFlags::Defaults& defaults) {
  check_numbers(flags);
  LearnerOptions options = defaults(parse_learner(flags.learner));
  static_cast<LearnerSettings&>(options) = flags;
  if (flags.has_rate()) set_schedule("learning-rate", flags.learning_rate, &options.rate);
  set_schedule("momentum", flags.momentum, &options.momentum);
  set_schedule("variance-momentum", flags.variance_momentum, &options.variance_momentum);
  set_schedule("noise", flags.noise, &options.noise);

  if (options.rate.pieces[0].value == 0) fail("--learning-rate must start above 0");
  if (flags.learning_rate.find("tau") != std::string::npos) {
    fail("--learning-rate={}: only a momentum can be a time constant", flags.learning_rate);
  }
  require_fraction("momentum", options.momentum.largest());
  require_fraction("variance-momentum", options.variance_momentum.largest());
  require_fraction("muon-momentum", options.muon_momentum);
  require_at_least("rmsprop-inc", options.step_growth, 1);
  require_fraction("rmsprop-dec", options.step_shrinkage);
  require_at_least("rmsprop-min", options.least_step, 1e-30);
  require_at_least("rmsprop-max", options.largest_step, options.least_step);
  require_at_least("regularize-interval", options.regularize_interval, 1);
  if (options.prune > 1) fail("--prune={:g} must be at most 1", options.prune);
  if (options.noise.unit) fail("--noise={} takes no unit", flags.noise);
  if (options.momentum.largest() > 0) {
    const LearnerTraits& learner = traits_of(options.kind);
    if (learner.has(LearnerTraits::kMultipliers)) {
      fail("--learner={} has no --momentum", flags.learner);
    }
    if (options.proximal && learner.has(LearnerTraits::kPlain)) {
      fail("--proximal cannot go with momentum");
    }
  }
  return options;
}

// A group starts from the flags for all. With another learner it has that one's rate and momenta.
GroupFlags parse_group(const GroupFlags& all, std::string_view settings) {
  if (trim(settings).empty()) fail("a pattern must be followed by settings, like rate-factor=0.5");
  std::vector<std::string> arguments{"", "--print-args=false",
                                     fmt::format("--verbose={}", verbosity())};
  for (auto field = take_field(&settings); !field.empty(); field = take_field(&settings)) {
    arguments.push_back(fmt::format("{}{}", starts_with(field, "--") ? "" : "--", field));
  }
  GroupFlags flags = all;
  Options options(std::move(arguments));
  add_flags(flags, options);
  options.parse("The flags of a group:", 0);
  if (flags.learner == all.learner) return flags;
  if (!options.given("learning-rate")) flags.learning_rate.clear();
  if (!options.given("momentum")) flags.momentum.clear();
  if (!options.given("variance-momentum")) flags.variance_momentum.clear();
  return flags;
}

std::string value_of(const Flag& flag) {
  return std::visit([](const auto* value) { return fmt::format("{}", *value); }, flag.target);
}

// Calls visit(pattern, flags) on each group.
template <typename Visit>
void for_groups(const LearnerFlags& flags, const Visit& visit) {
  for (std::string_view text : split_at(flags.groups, ';')) {
    const std::string pattern(take_field(&text));
    if (pattern.empty()) continue;
    with_context("--groups, for " + in_quotes(pattern),
                 [&] { visit(pattern, parse_group(flags.all, text)); });
  }
}

// What these flags lack for the named one to have an effect; empty if nothing.
std::string need_of(std::string_view name, const GroupFlags& flags) {
  const LearnerTraits& learner = traits_of(parse_learner(flags.learner));
  const auto unless = [](bool met, const std::string& need) { return met ? "" : need; };
  const auto unless_it_has = [&](LearnerTraits::Feature feature) {
    return unless(learner.has(feature), learners_with(feature));
  };
  if (name == "variance-momentum") {
    return unless(learner.variance_momentum > 0, "a learner that averages squared gradients");
  }
  if (name == "epsilon") return unless(learner.epsilon > 0, "a learner that has one");
  if (name == "inner-epsilon") return unless_it_has(LearnerTraits::kInnerEpsilon);
  if (name == "average-multiplier") return unless_it_has(LearnerTraits::kAverageMultiplier);
  if (name == "muon-momentum") return unless(learner.kind == LearnerKind::kMuon, "muon");
  if (starts_with(name, "rmsprop-"))
    return unless(learner.kind == LearnerKind::kRmsProp, "rmsprop");
  if (name == "proximal") return unless(flags.l1 > 0 || flags.l2 > 0, "--l1 or --l2");
  if (name == "regularize-interval") {
    return unless(flags.l1 > 0 || (flags.proximal && flags.l2 > 0), "--l1, or --proximal and --l2");
  }
  return "";
}

}  // namespace

bool GroupFlags::has_rate() const {
  return !learning_rate.empty() && parse_number<double>(learning_rate) != 0.0;
}

void LearnerFlags::group_learner(Options& options, const std::string& own) {
  options.group("The learner",
                {"learner", "learning-rate", "rate-factor", "mean-gradient", "momentum",
                 "unit-gain", "variance-momentum", "epsilon", "inner-epsilon", "average-multiplier",
                 "muon-momentum", "rmsprop-inc", "rmsprop-dec", "rmsprop-min", "rmsprop-max",
                 "groups", "backstitch-scale", "backstitch-interval", own});
}

void LearnerFlags::group_limits(Options& options) {
  options.group("Limits on a step",
                {"clip", "clip-norm", "max-parameter-change", "max-gradient-norm", "max-change"});
}

void LearnerFlags::add_to(Options& options) {
  add_all_but_weight_decay(options);
  options.add("weight-decay", &weight_decay, "Of adamw and muon; the others have --l2");
}

void LearnerFlags::add_all_but_weight_decay(Options& options) { add_flags(*this, options); }

OptimizerOptions LearnerFlags::resolve(const Defaults& defaults) const {
  check_numbers(*this);
  require_at_least("weight-decay", weight_decay, 0);
  require_at_least("backstitch-interval", backstitch_interval, 1);
  OptimizerOptions options{resolve_group(all, defaults),
                           {},
                           max_gradient_norm,
                           max_change,
                           weight_decay,
                           backstitch_scale};
  for_groups(*this, [&](const std::string& pattern, const GroupFlags& group) {
    options.groups.push_back({pattern, resolve_group(group, defaults)});
  });
  return options;
}

void LearnerFlags::check(const Defaults& defaults) const {
  resolve(defaults);
  if (backstitch_interval > 1 && backstitch_scale == 0) {
    fail("--backstitch-interval needs --backstitch-scale");
  }
  std::vector<GroupFlags> sets{all};
  for_groups(*this, [&](const std::string&, const GroupFlags& group) { sets.push_back(group); });
  GroupFlags unset;
  const std::vector<Flag> flags = flags_of(unset);
  for (size_t i = 0; i < flags.size(); ++i) {
    for (GroupFlags& set : sets) {
      const std::string value = value_of(flags_of(set)[i]);
      const std::string need = need_of(flags[i].name, set);
      if (need.empty() || value == value_of(flags[i])) continue;
      // The groups inherit the flags for all, so one that uses the value is enough.
      const auto uses_it = [&](GroupFlags& other) {
        return value_of(flags_of(other)[i]) == value && need_of(flags[i].name, other).empty();
      };
      if (std::any_of(sets.begin(), sets.end(), uses_it)) continue;
      fail("--{} would do nothing here; it needs {}", flags[i].name, need);
    }
  }
}

std::string LearnerFlags::differences_from(LearnerFlags other) const {
  LearnerFlags self = *this;
  const std::vector<Flag> ours = flags_of(self), theirs = flags_of(other);
  std::string text;
  for (size_t i = 0; i < ours.size(); ++i) {
    const std::string value = value_of(ours[i]);
    if (value != value_of(theirs[i])) {
      text += fmt::format(" --{}={}", ours[i].name, shell_quote(value));
    }
  }
  return text;
}

}  // namespace buna
