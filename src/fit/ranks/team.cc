#include "fit/ranks/team.h"

#include <algorithm>

#include "base/error.h"
#include "base/random.h"
#include "fit/setup/memory_check.h"
#include "fit/setup/trainer_setup.h"

namespace buna {
namespace {

void check_options(const FitOptions& options, int ranks) {
  if (options.async_count > 0 && ranks == 1) {
    fail("--async-count needs a master and a worker; start 2 or more ranks with mpirun or srun");
  }
  if (options.async_count > 0 && options.learners.backstitch_scale > 0) {
    fail("backstitch needs synchronous steps, so it cannot go with --async-count");
  }
  const auto is_stream = [](const std::string& path) { return path == "-"; };
  if (ranks > 1 && (is_stream(options.dev) ||
                    std::any_of(options.texts.begin(), options.texts.end(), is_stream))) {
    fail("every rank reads the text, so it must be in files and not on standard input");
  }
}

bool may_defer_penalties(const OptimizerOptions& options) {
  const auto shrinks = [](const LearnerOptions& l) { return l.l1 > 0 || l.proximal; };
  return shrinks(options.learner) ||
         std::any_of(options.groups.begin(), options.groups.end(),
                     [&](const OptimizerOptions::Group& group) { return shrinks(group.learner); });
}

}  // namespace

Team::Team(const TeamParts& parts)
    : device_(parts.device),
      ranks_(parts.ranks),
      corpus_(parts.corpus),
      model_(parts.model),
      trainer_(parts.model.trainer()),
      stream_options_(parts.stream),
      objective_(parts.device) {}

BatchStream Team::stream_from(StreamPosition start) const {
  return {corpus_, model_.input_features(), model_.parts().network.ngrams, stream_options_, start};
}

void Team::train(const StreamedBatch& batch, const FitStep& step) {
  trainer_.train(batch.minibatch, step.number, step.state, objective_.on_device(), step.epochs);
  unigram_log_prob_ += batch.unigram_log_prob;
}

Outcome Team::take_outcome() { return {objective_.take(), std::exchange(unigram_log_prob_, 0)}; }

void Team::collect_parameters() {
  // The network's options have the embedding's groups too.
  if (!may_defer_penalties(trainer_.options().core.optimizer)) return gather_parameters();
  pause();
  trainer_.catch_up();
}

FitData read_common_data(Ranks& ranks, const FitOptions& options, double device_speed,
                         const std::optional<Recipe>& earlier) {
  check_options(options, ranks.size());
  std::optional<Recipe> recipe;
  if (ranks.leaders(earlier.has_value())) {
    recipe = earlier.value_or(Recipe());
    recipe->xconfig = ranks.leaders_text(recipe->xconfig);
    recipe->read_flags(ranks.leaders_text(recipe->flags()));
  }
  return {options, ranks.leaders(device_speed), recipe};
}

std::unique_ptr<Team> make_team(Device& device, Ranks& ranks, const FitOptions& options,
                                const FitData& data, FitModel& model, int minibatch_size) {
  for (const auto& [what, value] : data.inputs) ranks.require_same(value, what);
  ranks.require_same(fmt::format("{} {}", data.recipe.flags(), options.async_count), "options");
  ranks.require_same(std::to_string(data.corpus.fingerprint_of_mixed_in()),
                     "rehearsed text (unlike processors need --rehearse=0)");
  const int64_t batch_words = std::min<int64_t>(minibatch_size, data.corpus.token_count());
  check_training_memory(device, model.parts().network, data.recipe,
                        options.async_count > 0 ? batch_words : batch_words / ranks.size(),
                        data.corpus.vocabulary().size());
  const TeamParts parts{
      device,
      ranks,
      data.corpus,
      model,
      {mix(options.seed, 2), minibatch_size, data.recipe.num_samples, data.reverse}};
  if (ranks.size() == 1) return std::make_unique<Team>(parts);
  if (options.async_count > 0)
    return make_asynchronous_team(parts, options.async_count, options.async_in_order);
  return make_synchronous_team(parts);
}

void follow_leader(Device& device, Ranks& ranks, const FitOptions& options) {
  FitData data = read_common_data(ranks, options, 0, std::nullopt);
  const int minibatch_size = fit_minibatch_size(data.recipe, data.corpus.token_count());
  FitModel model(device, options, data, minibatch_size);
  make_team(device, ranks, options, data, model, minibatch_size)->follow();
}

}  // namespace buna
