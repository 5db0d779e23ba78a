// The steps around training, and those that use a finished model.
#include <algorithm>
#include <limits>

#include "base/error.h"
#include "cudamatrix/cuda_build.h"
#include "io/option_checks.h"
#include "recipe/closed_scoring.h"
#include "recipe/derived_models.h"
#include "recipe/iteration_plan.h"
#include "recipe/steps.h"

namespace buna {
namespace {

using Arguments = std::vector<std::string>;

int32_t model_argument(std::string_view name, const std::string& text) {
  return static_cast<int32_t>(
      std::min<int64_t>(whole_argument(name, text), std::numeric_limits<int32_t>::max()));
}

void get_schedule(const RecipeStep& step, Options& options) {
  RecipeSchedule schedule;
  double embedding_factor = 0.1, embedding_l2 = 0.005;
  options.add("num-epochs", &schedule.epochs, "Passes over the text");
  options.add("num-jobs-initial", &schedule.initial_jobs, "Jobs in the first iteration");
  options.add("num-jobs-final", &schedule.final_jobs, "Jobs in the last iteration");
  options.add("initial-effective-lrate", &schedule.initial_rate, "The first rate, for one job");
  options.add("final-effective-lrate", &schedule.final_rate, "The last rate, for one job");
  options.add("embedding-lrate-factor", &embedding_factor, "The embedding's share of the rate");
  options.add("embedding-l2", &embedding_l2, "The embedding's L2 constant, for one job");
  const SplitPlan text = Experiment(step.parse(options)[0]).splits();
  require_at_least("embedding-lrate-factor", embedding_factor, 0);
  require_at_least("embedding-l2", embedding_l2, 0);
  for (const auto& [jobs, before, rate] : plan_iterations(schedule, text)) {
    fmt::print("{} {} {:.15g} {:.15g} {:.15g} {:.15g}\n", jobs, before, rate,
               rate * embedding_factor, 1.0 / jobs, embedding_l2 / jobs);
  }
}

void has_cuda(const RecipeStep& step, Options& options) {
  step.parse(options);
  fmt::print("{}\n", built_with_cuda());
}

void restart(const RecipeStep& step, Options& options) {
  const Arguments args = step.parse(options);
  for (const int32_t x : Experiment(args[0]).restart_from(model_argument("MODEL", args[1]))) {
    fmt::print("{}\n", x);
  }
}

void show_progress(const RecipeStep& step, Options& options) {
  const Arguments args = step.parse(options);
  fmt::print("{}", Experiment(args[0]).progress(model_argument("MODEL", args[1])));
}

void cleanup(const RecipeStep& step, Options& options) {
  bool keep_latest = false, keep_best = false;
  int32_t count = 3;
  options.add("keep-latest", &keep_latest, "Keep the latest models, and the best one");
  options.add("keep-best", &keep_best, "Keep the best models, and the latest one");
  options.add("iters-to-keep", &count, "How many");
  const Arguments args = step.parse(options);
  if (keep_latest == keep_best) fail("give either --keep_latest or --keep_best");
  Experiment(args[0]).clean_up(keep_best ? Experiment::Keep::kBest : Experiment::Keep::kLatest,
                               count);
}

void get_best_model(const RecipeStep& step, Options& options) {
  fmt::print("{}\n", Experiment(step.parse(options)[0]).best_model());
}

void finish(const RecipeStep& step, Options& options) {
  fmt::print("{}", Experiment(step.parse(options)[0]).finish());
}

void average(const RecipeStep& step, Options& options) {
  const Arguments args = step.parse(options);
  const int64_t middle = model_argument("MODEL", args[1]);
  const std::string& dir = args[0];
  average_models(Experiment(dir), middle - model_argument("LEFT", args[2]),
                 middle + model_argument("RIGHT", args[3]),
                 dir.substr(0, dir.find_last_not_of('/') + 1) + "_averaged");
}

void change_vocab(const RecipeStep& step, Options& options) {
  double probability = 1e-7;
  options.add("oov-unigram-prob", &probability, "The unigram probability of each new word");
  const Arguments args = step.parse(options);
  change_vocabulary(args[0], args[1], args[2], probability);
}

void check_model(const RecipeStep& step, Options& options) {
  bool reverse = false;
  options.add("reverse", &reverse, "The lattices will be reversed");
  const Arguments args = step.parse(options);
  check_lattice_model(args[0], args[1], reverse);
}

void compute_perplexity(const RecipeStep& step, Options& options) {
  ScoringOptions scoring;
  scoring.normalize = true;
  scoring.device.add_to(options);
  const Arguments args = step.parse(options);
  ignore_gpu_without_cuda(&scoring.device);
  fmt::print("{:g}\n", closed_perplexity(ScoringModel(args[0], scoring), scoring.device.num_threads,
                                         args[1]));
}

void compute_sentence_scores(const RecipeStep& step, Options& options) {
  ScoringOptions scoring;
  bool reverse = false;
  scoring.device.add_to(options);
  options.add("ensure-normalized-probs", &scoring.normalize, "Give exact log-probabilities");
  options.add("reverse", &reverse, "The model was trained on reversed sentences");
  const Arguments args = step.parse(options);
  write_sentence_costs(ScoringModel(args[0], scoring), scoring.device.num_threads, reverse, args[1],
                       args[2], args[3]);
}

}  // namespace

std::vector<RecipeStep> model_steps() {
  return {
      {"get-schedule", "DIR", "Prints by iteration: jobs, splits done, two rates, two L2 factors",
       get_schedule},
      {"has-cuda", "", "Prints whether these programs were built with CUDA", has_cuda},
      {"restart", "DIR MODEL", "Forgets scores from a model on; prints earlier ones that lack any",
       restart},
      {"show-progress", "DIR MODEL", "Compares a model with the one before it", show_progress},
      {"cleanup", "DIR", "Deletes all but the latest or best of the scored models", cleanup},
      {"get-best-model", "DIR", "Prints the number of the model that is best on the dev text",
       get_best_model},
      {"finish", "DIR", "Writes report.txt, and links the best model as the final one", finish},
      {"average", "DIR MODEL LEFT RIGHT", "Averages a model and its neighbours into DIR_averaged",
       average},
      {"change-vocab", "WORDS IN OUT", "Gives a model with word features another vocabulary",
       change_vocab},
      {"check-model", "WORDS DIR", "Checks that a model can read a recogniser's lattices",
       check_model},
      {"compute-perplexity", "DIR TEXT", "Prints the exact perplexity of a text",
       compute_perplexity},
      {"compute-sentence-scores", "DIR TEMP IN OUT", "Turns lines `key words...` into `key cost`",
       compute_sentence_scores},
  };
}

}  // namespace buna
