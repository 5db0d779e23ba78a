#include "learn/preconditioner.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace buna {
namespace {

// The estimate starts from nothing, so at first it learns from every call.
constexpr int kEagerCalls = 10;
constexpr int kFloatsForDouble = 3;

// Orthonormal rows with disjoint supports, unequal so that constant data lies along none of them.
Matrix starting_basis(int rank, int dim) {
  Matrix basis(rank, dim);
  for (int i = 0; i < rank; ++i) {
    const int others = (dim - 1 - i) / rank;
    const float unit = 1 / std::sqrt(1.1F * 1.1F + others);
    for (int c = i; c < dim; c += rank) basis(i, c) = (c == i ? 1.1F : 1) * unit;
  }
  return basis;
}

int all_rows(const Spliced& x, const SharedRows& shared) {
  return x.rows() / shared.own * shared.all;
}

template <typename T>
void sum_over_processes(Span<T> values, const SharedRows& shared) {
  if (!shared.collectives) return;
  shared.collectives->start_sum(values);
  shared.collectives->finish();
}

}  // namespace

Preconditioner::Workspace::Workspace(Device& device)
    : projections(device),
      squared_projections(device),
      gradient_projections(device),
      factor(device, 1) {}

Preconditioner::Preconditioner(Device& device, int dim, const PreconditionerOptions& options)
    : device_(device),
      options_(options),
      basis_(device),
      shrunk_basis_(device),
      spectrum_(device),
      product_(device),
      squared_norm_(device, 1),
      packed_(device) {
  const int rank = std::min(options.rank, dim - 1);
  basis_.upload(starting_basis(rank, dim).view());
  shrunk_basis_.resize(rank, dim);
  spectrum_.upload(std::vector<double>(rank + 1, 1e-10));
}

FisherEstimate Preconditioner::estimate() const {
  return {basis_.view(), shrunk_basis_.view(), spectrum_.data(), options_.alpha};
}

// The products are precise because most of the strongest directions cancels.
void Preconditioner::apply(const Spliced& x, Side side, View gradient, bool frozen,
                           Workspace& work) {
  const View basis = basis_.view(), shrunk = shrunk_basis_.view();
  if (basis.empty()) return;
  finish_update();
  // The first x also gives the first estimate, which more rounds refine if x has rows enough.
  const int first_rounds = all_rows(x, work.shared) > basis.rows ? 3 : 1;
  for (int round = 0; calls_ == 0 && round < first_rounds; ++round) {
    project(x, work);
    device_.run(prepare_update(x, work));
  }
  const bool learns =
      !frozen && (calls_ <= kEagerCalls || (calls_ - kEagerCalls) % options_.update_period == 0);
  ++calls_;

  project(x, work);
  const View projections = work.projections.view();
  const View squares = work.squared_projections.resize(1, basis.rows);
  device_.run(ColumnSums{Summand::kProduct, projections, squares, projections});
  sum_over_processes(extent_of(squares), work.shared);
  device_.run(
      NaturalGradientScale{estimate(), squared_norm_.data(), squares.data, work.factor.data()});
  if (learns) pending_ = prepare_update(x, work);

  if (side == Side::kRows) {
    const View along = work.gradient_projections.resize(basis.rows, gradient.cols);
    device_.run(Gemm{basis, false, gradient, false, along, 1, 0, true});
    device_.run(Gemm{shrunk, true, along, false, gradient, -1, 1, true});
  } else {
    View along = projections;
    if (x.pieces.front().values.data != gradient.data) {
      along = work.gradient_projections.resize(gradient.rows, basis.rows);
      device_.run(Gemm{gradient, false, basis, true, along, 1, 0, true});
    }
    device_.run(Gemm{along, false, shrunk, false, gradient, -1, 1, true});
  }
  device_.run(Scale{gradient, work.factor.data()});
}

// A number is a column of floats whose sum it is.
TrainingState Preconditioner::state() {
  finish_update();
  std::vector<double> numbers = spectrum_.download();
  numbers.push_back(static_cast<double>(calls_));
  Matrix parts(kFloatsForDouble, static_cast<int>(numbers.size()));
  for (int c = 0; c < parts.cols(); ++c) {
    for (int r = 0; r < parts.rows(); ++r) {
      parts(r, c) = static_cast<float>(numbers[c]);
      numbers[c] -= parts(r, c);
    }
  }
  packed_.upload(parts.view());
  is_packed_ = true;
  return {{"basis", "shrunk_basis", "spectrum"},
          {basis_.view(), shrunk_basis_.view(), packed_.view()}};
}

void Preconditioner::unpack() {
  const Matrix parts = download(device_, packed_.view());
  std::vector<double> numbers(parts.cols());
  for (int c = 0; c < parts.cols(); ++c) {
    for (int r = parts.rows() - 1; r >= 0; --r) numbers[c] += parts(r, c);
  }
  calls_ = static_cast<int64_t>(numbers.back());
  numbers.pop_back();
  spectrum_.upload(numbers);
}

void Preconditioner::start_update() {
  if (std::exchange(is_packed_, false)) unpack();
  if (!pending_) return;
  pending_->background = updating_ = true;
  device_.run(*pending_);
  pending_.reset();
}

void Preconditioner::finish_update() {
  start_update();
  if (std::exchange(updating_, false)) device_.run(FinishBackground{});
}

void Preconditioner::project(const Spliced& x, Workspace& work) {
  const View projections = work.projections.resize(x.rows(), basis_.view().rows);
  const double weight = work.shared.idle ? 0 : 1;
  double beta = 0, of_ones = x.ones ? weight * x.rows() : 0;
  for (const auto& [values, scale] : x.pieces) {
    device_.run(SumSquares{values, weight * scale * scale, std::exchange(beta, 1),
                           squared_norm_.data(), std::exchange(of_ones, 0)});
  }
  apply_weights(device_, x, basis_.view(), projections, true);
  if (work.shared.idle) device_.fill(projections, 0);
  sum_over_processes(Span<double>(squared_norm_.data(), 1), work.shared);
}

NaturalGradientUpdate Preconditioner::prepare_update(const Spliced& x, Workspace& work) {
  const View product = product_.resize(basis_.view().rows, basis_.view().cols);
  outer_products(device_, work.projections.view(), x, product, true);
  sum_over_processes(extent_of(product), work.shared);
  const int rows = all_rows(x, work.shared);
  const float eta = options_.calls_history > 0
                        ? 1 / options_.calls_history
                        : -std::expm1(-static_cast<float>(rows) / options_.rows_history);
  return {estimate(), product, squared_norm_.data(), rows, std::min(eta, 0.9F)};
}

}  // namespace buna
