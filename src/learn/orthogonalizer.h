#pragma once

#include <algorithm>
#include <vector>

#include "learn/change_limiter.h"

namespace buna {

// Muon's step (Jordan and others, 2024): five Newton-Schulz iterations that keep a matrix's
// singular vectors and bring its singular values to between about 0.7 and 1.2.
class Orthogonalizer {
 public:
  struct Job {
    View matrix;
    float scale;

    int size() const { return std::min(matrix.rows, matrix.cols); }
    bool tall() const { return matrix.rows > matrix.cols; }
  };

  explicit Orthogonalizer(Device& device);

  // After finish(), matrix = scale * (the result). Matrices of like shapes go through the
  // iterations together.
  void add(View matrix, float scale) { jobs_.push_back({matrix, scale}); }
  void finish();
  // Those that finish() has yet to do.
  std::vector<Job>& jobs() { return jobs_; }

 private:
  void normalize(View matrix);
  void run_on_matrices(Span<const Job> jobs);
  void run_on_grams(Span<const Job> jobs);
  View iterate(View grams);
  void polynomial(ConstView grams, View out);

  Device& device_;
  std::vector<Job> jobs_;
  ChangeLimiter normalizer_;
  DeviceMatrix copy_, gram_, step_, total_, spare_, one_;
};

}  // namespace buna
