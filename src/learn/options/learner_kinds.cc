#include "learn/options/learner_kinds.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <vector>

#include "base/error.h"

namespace buna {
namespace {

using Has = LearnerTraits::Feature;

constexpr LearnerTraits kLearners[] = {
    {LearnerKind::kSgd, "sgd", LearnerRule::kMomentum, 0.1, 0, 0, 0, Has::kPlain},
    {LearnerKind::kMomentum, "momentum", LearnerRule::kMomentum, 0.1, 0.9, 0, 0, Has::kPlain},
    {LearnerKind::kNesterov, "nesterov", LearnerRule::kNesterov, 0.1, 0.9, 0, 0, Has::kPlain},
    {LearnerKind::kAdaGrad, "adagrad", LearnerRule::kAdaGrad, 0.01, 0, 0, 1e-8,
     Has::kMultipliers | Has::kAverageMultiplier | Has::kInnerEpsilon},
    {LearnerKind::kFsAdaGrad, "fsadagrad", LearnerRule::kFsAdaGrad, 0.001, 0.9, 0.99, 0, 0},
    {LearnerKind::kRmsProp, "rmsprop", LearnerRule::kRmsProp, 0.1, 0, 0.99, 1e-6,
     Has::kMultipliers | Has::kAverageMultiplier},
    {LearnerKind::kAdaDelta, "adadelta", LearnerRule::kAdaDelta, 1, 0, 0.95, 1e-8,
     Has::kMultipliers},
    {LearnerKind::kAdam, "adam", LearnerRule::kAdam, 0.001, 0.9, 0.99, 1e-8,
     Has::kCorrected | Has::kInnerEpsilon},
    {LearnerKind::kAdamax, "adamax", LearnerRule::kAdamax, 0.002, 0.9, 0.99, 1e-8, Has::kCorrected},
    {LearnerKind::kAdamW, "adamw", LearnerRule::kAdam, 0.001, 0.9, 0.99, 1e-8,
     Has::kCorrected | Has::kInnerEpsilon | Has::kWeightDecay},
    {LearnerKind::kMuon, "muon", LearnerRule::kAdam, 0.001, 0.9, 0.99, 1e-8,
     Has::kCorrected | Has::kInnerEpsilon | Has::kWeightDecay},
};

}  // namespace

const LearnerTraits& traits_of(LearnerKind kind) {
  const auto* found = std::find_if(std::begin(kLearners), std::end(kLearners),
                                   [kind](const LearnerTraits& row) { return row.kind == kind; });
  BUNA_ASSERT(found != std::end(kLearners));
  return *found;
}

LearnerKind parse_learner(std::string_view name) {
  for (const LearnerTraits& learner : kLearners) {
    if (name == learner.name) return learner.kind;
  }
  fail("there is no learner '{}'; choose {}", name, learner_names());
}

std::string learner_names() {
  std::string names;
  for (const LearnerTraits& learner : kLearners) {
    names.append(names.empty() ? "" : "|").append(learner.name);
  }
  return names;
}

std::string learners_with(LearnerTraits::Feature feature) {
  std::vector<std::string_view> names;
  for (const LearnerTraits& learner : kLearners) {
    if (learner.has(feature)) names.push_back(learner.name);
  }
  return fmt::format("{}{}{}", fmt::join(names.begin(), names.end() - 1, ", "),
                     names.size() > 1 ? " or " : "", names.back());
}

}  // namespace buna
