// Kaldi's training schedule. Each iteration trains some jobs from one model, a split each, and
// averages them. The jobs grow in number while the rate for each job's worth of text falls.
#pragma once

#include <cstdint>
#include <vector>

#include "text/corpora/weighted_corpus.h"

namespace buna {

struct RecipeSchedule {
  double epochs = 100;
  int32_t initial_jobs = 1, final_jobs = 1;
  double initial_rate = 0.001, final_rate = 0.0001;
};

struct Iteration {
  int32_t jobs;
  int64_t splits_before;  // job n, from 0, reads split (splits_before + n) mod splits
  double rate;            // of each job; averaging divides it by `jobs`
};

// Never empty: a schedule too short for one iteration is an Error.
std::vector<Iteration> plan_iterations(const RecipeSchedule& schedule, const SplitPlan& text);

}  // namespace buna
