// Device's operations on ragged sequences, losses and labels; see operations.h for the conventions.
#pragma once

#include "matrix/operations.h"

namespace buna {

// What classifiers have beside Nonlinearity. The last two are libcudann's: their slopes are taken
// at an output that is kept away from its limits, so that a saturated unit still learns.
enum class Squashing {
  kSelu,
  kClampedSigmoid,  // the slope is y (1 - y), with y in [0.01, 0.99]
  kClampedHalfTanh  // tanh(x / 2); the slope is (1 - y^2) / 2, with y in [-0.98, 0.98]
};

// In place, as Activation is.
struct Squash {
  Squashing squashing = Squashing::kSelu;
  View values;
  View gradient = {};
};

// The product, with no selection, for a matrix of which a tenth or so is filled, or its transpose.
struct CrowdedProduct {
  SparseProduct product;
  bool transposed = false;
};

// pooled(s, c) = the largest in(r, c) of the rows r from starts[s] to starts[s + 1] - 1, and
// winners[s * pooled.cols + c] = the first such row. An empty sequence gives 0 and kNoWinner.
struct MaxPool {
  static constexpr int32_t kNoWinner = -1;

  ConstView in;
  const int32_t* starts = nullptr;
  View pooled;
  int32_t* winners = nullptr;
  // If it has rows, those of windows * in are pooled instead, without being stored.
  SparseView windows = {};
};

// in_gradient = beta * in_gradient, plus each element of `gradient` at its winner. With beta 0,
// in_gradient is not read.
struct MaxPoolGradient {
  ConstView gradient;
  const int32_t* winners = nullptr;
  View in_gradient;
  float beta = 0;
};

// Backward through a MaxPool with windows whose `in` was rows * filters', cut so that its row
// u * width + k is row u times the kth block of filters. Only the winners' windows take part.
struct PooledConvolutionGradient {
  ConstView gradient;  // sequences x F
  const int32_t* winners = nullptr;
  SparseView windows;
  ConstView rows;         // U x D
  ConstView filters;      // width * F x D
  View filters_gradient;  // overwritten
  View rows_gradient;     // may be empty
  float beta = 0;         // of rows_gradient, as in MaxPoolGradient
};

// With y a sample's outputs and t its targets:
enum class Loss {
  kCrossEntropy,  // -sum t log softmax(y)
  kSquaredError,  // sum (t - y)^2
  // These report the mean of e^2, where e = (t - y) / span. The gradient is e, or else
  // log((1 + e) / (1 - e)), which is at most 17.
  kLinearError,
  kTanhError
};

struct LossSums {
  double samples = 0;
  double loss = 0;
  double errors = 0;        // the class is not that of the first largest output
  double top_k_errors = 0;  // nor among the k largest

  BUNA_HOST_DEVICE LossSums& operator+=(const LossSums& other) {
    samples += other.samples;
    loss += other.loss;
    errors += other.errors;
    top_k_errors += other.top_k_errors;
    return *this;
  }
};

// Judges a minibatch; see judge_sample().
struct LossLayer {
  Loss loss = Loss::kCrossEntropy;
  float span = 1;
  int top_k = 1;
  ConstView outputs;
  const int32_t* labels = nullptr;  // a label stands for a target of 1 among zeros
  ConstView targets;                // read if there are no labels
  View gradient;                    // of minus the loss; overwritten. May be empty
  LossSums* sums = nullptr;         // added to
};

}  // namespace buna
