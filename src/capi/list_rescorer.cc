#include "capi/list_rescorer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/thread_pool.h"
#include "capi/flags.h"
#include "rescore/lists/list_scorer.h"
#include "rescore/lists/score_direction.h"

namespace buna {
namespace {

void score_in_batches(Span<HypothesisList> lists, const ModelSet& models, int threads) {
  std::vector<Span<HypothesisList>> batches;
  for (size_t first = 0, end = 0; first < lists.size(); first = end) {
    for (size_t bytes = 0; end < lists.size() && bytes < ListScorer::batch_bytes(models);) {
      bytes += bytes_of(lists[end++]);
    }
    batches.push_back(lists.subspan(first, end - first));
  }
  ThreadPool pool(batches.size() > 1 ? threads : 1);
  std::vector<std::optional<ListScorer>> scorers(pool.size());
  pool.for_each(static_cast<int64_t>(batches.size()), [&](int64_t batch, int thread) {
    if (!scorers[thread]) scorers[thread].emplace(models);
    scorers[thread]->score(batches[batch]);
  });
}

}  // namespace

// The program trusts a model to normalise itself, whatever the SharedModel was opened to do.
std::shared_ptr<const ModelSet> ListRescorer::models_for(const SharedModel& model,
                                                         const RescoringSetup& setup) const {
  std::vector<std::string> names = setup.names.added;
  names.insert(names.end(), {setup.names.arpa, setup.names.backward,
                             setup.scoring.normalize ? "exact" : "", setup.scoring.prompt});
  // Phrases are read each time, since their file may change from one call to the next.
  if (!setup.names.boost.empty()) {
    names.emplace_back("boost");
    for (std::string& phrase : read_phrases(setup.names.boost)) names.push_back(std::move(phrase));
  }
  const std::lock_guard lock(mutex_);
  if (names != opened_as_) {
    models_ = std::make_shared<ModelSet>(setup.names, setup.scoring, model.reopened(setup.scoring));
    opened_as_ = std::move(names);
  }
  return models_;
}

RescoredLists ListRescorer::rescore(const SharedModel& model, std::vector<HypothesisList> lists,
                                    const std::vector<std::string>& flags) const {
  RescoringSetup setup;
  ScoreDirection direction;
  Flags options(flags);
  setup.add_to(options);
  direction.add_to(options);
  options.apply();
  setup.finish(options);
  direction.finish(options);
  setup.names.model = model.path();
  setup.scoring.device.use_gpu = "no";
  if (setup.scoring.prompt_file.empty()) setup.scoring.prompt = model.prompt();

  for (HypothesisList& list : lists) direction.orient(&list);
  direction.refuse_costs("the lists", /*more_to_come=*/false);
  RescoredLists result{std::move(lists), {}, models_for(model, setup), direction.are_costs()};
  score_in_batches(result.lists, *result.models, model.threads());
  result.calibration = calibrate(
      {result.lists.data(), std::min(result.lists.size(), calibration_lists(*result.models))},
      setup.weights, result.models->pretrained());
  for (HypothesisList& list : result.lists) list.mix_scores(result.calibration.weights.arpa_weight);
  return result;
}

}  // namespace buna
