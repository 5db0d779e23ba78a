#include "learn/learner.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace buna {
namespace {

constexpr std::pair<std::string_view, LearnerKind> kLearners[] = {{"sgd", LearnerKind::kSgd},
                                                                  {"adam", LearnerKind::kAdam},
                                                                  {"adamw", LearnerKind::kAdamW},
                                                                  {"muon", LearnerKind::kMuon}};

constexpr float kEpsilon = 1e-8F;
// The typical size of an element of Adam's step, which lets Muon share Adam's rate.
constexpr float kAdamStepSize = 0.2F;

}  // namespace

LearnerKind parse_learner(std::string_view name) {
  for (const auto& [known, kind] : kLearners) {
    if (name == known) return kind;
  }
  fail("there is no learner '{}'; choose {}", name, learner_names());
}

std::string learner_names() {
  std::string names;
  for (const auto& learner : kLearners)
    names.append(names.empty() ? "" : "|").append(learner.first);
  return names;
}

Learner::Learner(Device& device, const LearnerOptions& options, int rows, int cols,
                 std::vector<int> blocks, Orthogonalizer* orthogonalizer)
    : device_(device),
      options_(options),
      blocks_(options.kind == LearnerKind::kMuon ? std::move(blocks) : std::vector<int>()),
      muon_cols_(std::accumulate(blocks_.begin(), blocks_.end(), 0)),
      orthogonalizer_(orthogonalizer),
      first_(device),
      second_(device) {
  if (options.momentum != 0 || muon_cols_ > 0) first_.resize(rows, cols);
  if (options.kind != LearnerKind::kSgd) second_.resize(rows, cols - muon_cols_);
}

LearnerStep Learner::step_for(LearnerRule rule, const LearnerInput& input, int col,
                              int cols) const {
  LearnerStep op;
  op.rule = rule;
  op.gradient = op.change = input.gradient.col_range(col, cols);
  op.values = input.values.col_range(col, cols);
  if (!first_.view().empty()) op.first = first_.view().col_range(col, cols);
  op.rows = input.rows;
  op.gradient_scale = input.gradient_scale;
  op.step = input.step;
  op.rate = options_.rate;
  op.decay = options_.kind == LearnerKind::kAdam ? 0 : input.decay;
  return op;
}

void Learner::find_directions(const LearnerInput& input) {
  int col = 0;
  for (const int width : blocks_) {
    LearnerStep direction = step_for(LearnerRule::kNesterov, input, col, width);
    direction.beta1 = options_.muon_momentum;
    device_.learner_step(direction);
    // An orthogonal matrix's elements have a mean square of one over its longer side.
    const auto longer_side = static_cast<float>(std::max(input.gradient.rows, width));
    orthogonalizer_->add(direction.change, kAdamStepSize * std::sqrt(longer_side));
    col += width;
  }
}

View Learner::propose(const LearnerInput& input) {
  const int cols = input.gradient.cols;
  if (options_.kind == LearnerKind::kSgd) {
    LearnerStep op = step_for(LearnerRule::kSgd, input, 0, cols);
    op.beta1 = options_.momentum;
    if (options_.momentum != 0) op.change = std::exchange(op.first, View());
    device_.learner_step(op);
    return op.change;
  }

  int col = 0;
  for (const int width : blocks_) {
    LearnerStep descent = step_for(LearnerRule::kSgd, input, col, width);
    descent.gradient_scale = nullptr;
    device_.learner_step(descent);
    col += width;
  }

  LearnerStep adam = step_for(LearnerRule::kAdam, input, col, cols - col);
  adam.second = second_.view();
  adam.beta1 = options_.momentum;
  adam.beta2 = options_.variance_momentum;
  adam.epsilon = kEpsilon;
  device_.learner_step(adam);
  return input.gradient;
}

}  // namespace buna
