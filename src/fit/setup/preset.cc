#include "fit/setup/preset.h"

#include <algorithm>
#include <optional>
#include <type_traits>

#include "base/error.h"
#include "io/fields.h"

namespace buna {
namespace {

// Calls visit(name, setting, option) on each.
template <typename R, typename Visit>
void for_settings(R& recipe, const FitOptions& options, const Visit& visit) {
  visit("dropout", recipe.dropout, options.dropout);
  visit("minibatch-size", recipe.minibatch_size, options.minibatch_size);
  visit("num-samples", recipe.num_samples, options.num_samples);
  visit("sequence-dropout", recipe.sequence_dropout, options.sequence_dropout);
  visit("word-dropout", recipe.word_dropout, options.word_dropout);
  visit("weight-dropout", recipe.weight_dropout, options.weight_dropout);
  visit("dropout-epochs", recipe.dropout_epochs, options.dropout_epochs);
  visit("activation-penalty", recipe.activation_penalty, options.activation_penalty);
  visit("temporal-penalty", recipe.temporal_penalty, options.temporal_penalty);
  visit("weight-decay", recipe.weight_decay, options.weight_decay);
  visit("embedding-decay", recipe.embedding_decay, options.embedding_decay);
  visit("average", recipe.average, options.average);
  visit("rehearse", recipe.rehearse, options.rehearse);
  visit("rehearsed-tokens", recipe.rehearsed_tokens, std::optional<int32_t>());
  visit("default-rate-scale", recipe.default_rate_scale, std::optional<float>());
  visit("embedding-rate-scale", recipe.embedding_rate_scale, std::optional<float>());
  visit("embedding-variance-momentum", recipe.embedding_variance_momentum, std::optional<float>());
  visit("text-version", recipe.text_version, std::optional<int32_t>());
}

struct Preset {
  std::string_view name;
  int dim, layers;
  float most_ease;  // the limit of ease_for_long_text(); 1 is no easing
  std::string_view flags;
};

constexpr std::string_view kFlagsOfEveryPreset =
    "--weight-decay=0.25 --activation-penalty=2 --temporal-penalty=1 --average=0.3";

constexpr Preset kPresets[] = {
    {"small", 256, 1, 2.5F, "--dropout=0.3 --word-dropout=0.05 --default-rate-scale=1.67"},
    {"medium", 640, 2, 1,
     "--dropout=0.4 --word-dropout=0.1 --weight-dropout=0.3 --default-rate-scale=0.67"},
    {"large", 1024, 2, 1,
     "--dropout=0.2 --weight-dropout=0.1 --minibatch-size=4096 --num-samples=2048 "
     "--default-rate-scale=0.5"}};

// The full softmax is used if it takes no longer than this for a minibatch.
constexpr double kFullSoftmaxSeconds = 0.01, kTypicalMinibatch = 2048;

const Preset& find_preset(std::string_view name) {
  for (const Preset& preset : kPresets) {
    if (preset.name == name) return preset;
  }
  fail("there is no preset {}; choose auto, small, medium or large", in_quotes(name));
}

std::string xconfig_of(const Preset& preset) {
  std::string text = fmt::format("input dim={} name=input\n", preset.dim);
  for (int layer = 1; layer <= preset.layers; ++layer) {
    text += fmt::format(
        "fast-lstm-layer name=lstm{} cell-dim={} clipping-threshold=0 zeroing-threshold=0\n", layer,
        preset.dim);
  }
  return text +
         fmt::format("output-layer name=output include-log-softmax=false dim={}\n", preset.dim);
}

}  // namespace

void Recipe::override_with(const FitOptions& options) {
  for_settings(*this, options, [](std::string_view, auto& setting, const auto& option) {
    setting = option.value_or(setting);
  });
}

std::string Recipe::flags() const {
  std::string text;
  for_settings(*this, {}, [&](std::string_view name, const auto& setting, const auto&) {
    text += fmt::format("{}--{}={}", text.empty() ? "" : " ", name, setting);
  });
  return text;
}

void Recipe::read_flags(std::string_view text) {
  for (std::string_view flag; !(flag = take_field(&text)).empty();) {
    bool understood = false;
    for_settings(*this, {}, [&](std::string_view name, auto& setting, const auto&) {
      const std::string prefix = fmt::format("--{}=", name);
      if (!starts_with(flag, prefix)) return;
      const auto value = parse_number<std::decay_t<decltype(setting)>>(flag.substr(prefix.size()));
      understood = value && *value >= 0;
      setting = value.value_or(setting);
    });
    if (!understood) fail("{} is not a setting of rnnlm-fit", in_quotes(flag));
  }
}

void ease_for_long_text(int64_t epoch_tokens, float most_ease, Recipe* recipe) {
  constexpr float kLongText = 5e5F;
  const float ease = std::clamp(static_cast<float>(epoch_tokens) / kLongText, 1.F, most_ease);
  recipe->dropout_epochs *= ease;
  recipe->average /= ease;
}

void use_full_softmax_if_cheap(int dim, const JobSize& job, Recipe* recipe) {
  const double softmax_operations = 6 * kTypicalMinibatch * dim * job.vocab_size;
  if (softmax_operations <= kFullSoftmaxSeconds * job.speed) recipe->num_samples = 0;
}

void check_preset_name(std::string_view name) {
  if (name != "auto") find_preset(name);
}

Recipe preset_recipe(std::string_view name, const JobSize& job) {
  const Preset& preset = find_preset(name);
  Recipe recipe;
  recipe.xconfig = xconfig_of(preset);
  recipe.read_flags(kFlagsOfEveryPreset);
  recipe.read_flags(preset.flags);
  ease_for_long_text(job.epoch_tokens, preset.most_ease, &recipe);
  use_full_softmax_if_cheap(preset.dim, job, &recipe);
  return recipe;
}

// The mean over the whole run stays nearer to the start than its end does, and so forgets less.
// Kaldi's models have never met dropout, and their outputs are large, so that a small change of the
// embedding is a large one of the scores.
Recipe adaptation_recipe(bool from_fit) {
  Recipe recipe;
  recipe.read_flags(
      from_fit
          ? "--dropout=0.3 --weight-decay=0 --average=0.99 --rehearse=0.3 --default-rate-scale=0.5"
          : "--dropout=0 --weight-decay=0 --rehearse=0.3 --default-rate-scale=0.05");
  return recipe;
}

}  // namespace buna
