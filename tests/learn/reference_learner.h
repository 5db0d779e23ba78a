// CNTK's learners as a plain loop in double precision. They go downhill.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "learn/options/learner_options.h"

namespace buna {

// The options must have a unit for the rate, an epsilon, and CNTK's place for it.
class ReferenceLearner {
 public:
  ReferenceLearner(const LearnerOptions& options, const std::vector<double>& values)
      : w(values), o_(options), m_(w.size()), v_(w.size()), s_(w.size(), 0.02) {}

  void update(std::vector<double> g, const UpdateTime& time) {
    const double b = time.samples, k = o_.mean_gradient ? 1 : b, unit = o_.rate.unit.value_or(0);
    const double rate = o_.rate.at(time) / (unit == 0 ? b : unit) * (o_.mean_gradient ? b : 1);
    const auto scaled = [&](const Schedule& s) {
      return s.unit.value_or(0) == 0 ? s.at(time) : std::pow(s.at(time), b / s.unit.value_or(1));
    };
    beta_ = scaled(o_.momentum);
    beta2_ = scaled(o_.variance_momentum);
    count_ = beta2_ * count_ + (1 - beta2_) * b;
    ++t_;

    double squares = 0;
    for (double& x : g) squares += std::pow(x *= k / b, 2);
    const double norm = std::sqrt(squares), limit = o_.clip_norm * k;
    std::vector<double> steps(w.size());
    multiplier_sum_ = 0;
    for (size_t i = 0; i < w.size(); ++i) {
      if (o_.clip > 0) g[i] = std::clamp(g[i], -o_.clip * k, o_.clip * k);
      if (limit > 0 && norm > limit) g[i] *= limit / norm;
      steps[i] = step(g[i] + o_.l2 * k * w[i], rate, m_[i], v_[i], s_[i]);
    }
    const double mean =
        o_.average_multiplier && multiplier_sum_ > 0 ? multiplier_sum_ / w.size() : 1;
    for (size_t i = 0; i < w.size(); ++i) {
      w[i] -= steps[i] / mean;
      w[i] = std::copysign(std::max(std::abs(w[i]) - rate * o_.l1 * k, 0.0), w[i]);
    }
  }

  std::vector<double> w;

 private:
  double step(double g, double rate, double& m, double& v, double& s) {
    const double u = o_.unit_gain ? 1 - beta_ : 1, epsilon = o_.epsilon;
    const auto multiplied = [&](double a) {
      multiplier_sum_ += a;
      return rate * a * g;
    };
    const auto average_square = [&] { v = beta2_ * v + (1 - beta2_) * g * g; };
    switch (o_.kind) {
      case LearnerKind::kSgd:
        return rate * g;
      case LearnerKind::kMomentum:
        return m = beta_ * m + u * rate * g;
      case LearnerKind::kNesterov:
        m = beta_ * m + u * rate * g;
        return beta_ * m + u * rate * g;
      case LearnerKind::kAdaGrad:
        v += g * g;
        return multiplied(1 / std::sqrt(v + epsilon));
      case LearnerKind::kFsAdaGrad:
        average_square();
        m = beta_ * m + u * (v == 0 ? g : g * std::min(10.0, std::sqrt(count_ / v)));
        return rate * m;
      case LearnerKind::kRmsProp:
        if (t_ == 1) v = g * g;
        average_square();
        s = m * g > 0 ? std::min<double>(s * o_.step_growth, o_.largest_step)
                      : std::max<double>(s * o_.step_shrinkage, o_.least_step);
        m = g;
        return multiplied(s / std::sqrt(v + epsilon));
      case LearnerKind::kAdaDelta: {
        average_square();
        const double x = g * std::sqrt(m + epsilon) / std::sqrt(v + epsilon);
        m = beta2_ * m + (1 - beta2_) * x * x;
        return rate * x;
      }
      case LearnerKind::kAdamax:
        v = std::max(beta2_ * v, std::abs(g));
        m = beta_ * m + u * g;
        return rate / (1 - std::pow(beta_, t_)) * m / (v + epsilon);
      default:
        average_square();
        m = beta_ * m + u * g;
        return rate * std::sqrt(1 - std::pow(beta2_, t_)) / (1 - std::pow(beta_, t_)) * m /
               (std::sqrt(v) + epsilon);
    }
  }

  LearnerOptions o_;
  std::vector<double> m_, v_, s_;
  double beta_ = 0, beta2_ = 0, count_ = 0, multiplier_sum_ = 0;
  int t_ = 0;
};

}  // namespace buna
