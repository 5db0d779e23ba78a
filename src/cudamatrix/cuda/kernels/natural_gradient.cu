// The update is queued whole: its branches are taken in the kernels, so the host never waits.
#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/launch.cuh"
#include "cudamatrix/cuda/kernels/small_algebra.cuh"

namespace buna::gpu {
namespace {

// An odd rank is padded with a row and a column of zeros, which no rotation touches.
struct Workspace {
  DoubleView gram;     // Y Y'
  DoubleView vectors;  // its eigenvectors
  DoubleView sorted;   // the same, by descending eigenvalue
  double* eigenvalues;
  double* shrinkages;
  double* scratch;
  double* must_orthonormalize;  // 0 or 1
};

Workspace make_workspace(DeviceArray<double>& memory, int rank) {
  const int size = rank + rank % 2;
  memory.resize(size_t{3} * (size + 1) * size + 1);
  const DoubleView all{memory.data(), 3 * size + 3, size, size};
  const DoubleView rest = all.row_range(3 * size, 3);
  return {all.row_range(0, size),
          all.row_range(size, size),
          all.row_range(2 * size, size),
          rest.row(0),
          rest.row(1),
          rest.row(2),
          rest.row(3)};
}

__device__ bool skipped(const NaturalGradientUpdate& op) { return !is_finite(*op.squared_norm); }

// Leaves Y in op.product.
void blend(const Stream& stream, const NaturalGradientUpdate& op) {
  const View y = op.product, basis = op.estimate.basis;
  for_each_element(stream, y.rows, y.cols, [=] __device__(int r, int c) {
    const double variance = op.estimate.spectrum[r] + op.estimate.spectrum[y.rows];
    y(r, c) =
        op.eta / op.rows * y(r, c) + static_cast<float>((1 - op.eta) * variance) * basis(r, c);
  });
}

// A warp takes an element of the lower triangle.
void make_gram(const Stream& stream, ConstView y, DoubleView gram) {
  for_each_thread(stream, dim3(gram.rows, gram.cols), kWarp, [=] __device__() {
    const int i = blockIdx.x, j = blockIdx.y;
    if (j > i) return;
    double sum = 0;
    share_in_block(i < y.rows ? y.cols : 0,
                   [&](int c) { sum += static_cast<double>(y(i, c)) * y(j, c); });
    sum = warp_sum(sum);
    if (threadIdx.x == 0) gram(i, j) = gram(j, i) = sum;
  });
}

__device__ void sort_eigenvectors(const Workspace& work, int rank) {
  share_in_block(rank, [&](int i) {
    const double value = work.gram(i, i);
    int place = 0;
    for (int j = 0; j < rank; ++j) {
      place += work.gram(j, j) > value || (work.gram(j, j) == value && j < i);
    }
    work.eigenvalues[place] = value;
    for (int c = 0; c < rank; ++c) work.sorted(place, c) = work.vectors(i, c);
  });
  __syncthreads();
}

// Jacobi's method is hundreds of short rounds, so it matters how near its matrices are. Their odd
// stride spreads a column over the banks.
size_t shared_doubles(int size) { return (2 * size_t(size + 1) + 1) * size; }

__device__ void move_to_shared(Workspace& work) {
  const int size = work.gram.rows;
  const DoubleView all{dynamic_shared<double>(), 2 * size, size, size + 1};
  share_in_block(size * size,
                 [&](int i) { all(i / size, i % size) = work.gram(i / size, i % size); });
  work.gram = all.row_range(0, size);
  work.vectors = all.row_range(size, size);
  work.scratch = all.row(2 * size);
  __syncthreads();
}

__global__ void __launch_bounds__(kLargestBlock)
    spectrum_kernel(NaturalGradientUpdate op, Workspace work, bool on_chip) {
  if (skipped(op)) return;
  const int rank = op.estimate.basis.rows;
  if (on_chip) move_to_shared(work);
  diagonalize(work.gram, work.vectors, reinterpret_cast<Rotation*>(work.scratch));
  sort_eigenvectors(work, rank);
  if (threadIdx.x == 0) *work.must_orthonormalize = update_fisher_spectrum(op, work.eigenvalues);
  __syncthreads();
  share_in_block(rank, [&](int i) {
    work.shrinkages[i] =
        natural_gradient_shrinkage(op.estimate.spectrum[i], natural_gradient_damping(op.estimate));
  });
}

void update_spectrum(const Stream& stream, const NaturalGradientUpdate& op, const Workspace& work) {
  const int size = work.gram.rows;
  const size_t bytes = shared_doubles(size) * sizeof(double);
  const bool on_chip = bytes <= most_dynamic_shared(stream);
  allow_dynamic_shared(stream, spectrum_kernel);
  launch(launch_config(stream, dim3(1), threads_for(size * size / 2), on_chip ? bytes : 0),
         spectrum_kernel, op, work, on_chip);
}

void update_basis(const Stream& stream, const NaturalGradientUpdate& op, const Workspace& work) {
  const View basis = op.estimate.basis;
  for_each_element(stream, basis.rows, basis.cols, [=] __device__(int r, int c) {
    if (skipped(op)) return;
    double sum = 0;
    for (int i = 0; i < basis.rows; ++i) sum += work.sorted(r, i) * op.product(i, c);
    basis(r, c) = static_cast<float>(sum / sqrt(work.eigenvalues[r]));
  });
  for_each_row(stream, 1, basis.cols, [=] __device__() {
    if (!skipped(op) && *work.must_orthonormalize != 0) orthonormalize(basis, work.scratch);
  });
  for_each_element(stream, basis.rows, basis.cols, [=] __device__(int r, int c) {
    if (skipped(op)) return;
    op.estimate.shrunk_basis(r, c) = static_cast<float>(work.shrinkages[r]) * basis(r, c);
  });
}

}  // namespace

// natural_gradient_factor(), with its divisions shared among threads, as every step waits for it.
void BackEnd::perform(const NaturalGradientScale& op) {
  const int rank = op.estimate.basis.rows;
  for_each_row(stream_, 1, 2 * rank, [=] __device__() {
    const double damping = natural_gradient_damping(op.estimate);
    const double projected =
        block_sum<double>(rank, [&](int i) { return op.squared_projections[i]; });
    const double inside = block_sum<double>(rank, [&](int i) {
      const double kept = 1 - natural_gradient_shrinkage(op.estimate.spectrum[i], damping);
      return kept * kept * op.squared_projections[i];
    });
    const double total = inside + fmax(*op.squared_norm - projected, 0.0);
    if (threadIdx.x != 0) return;
    *op.factor = total > 0 ? static_cast<float>(sqrt(*op.squared_norm / total)) : 1;
  });
}

void BackEnd::perform(const NaturalGradientUpdate& op) {
  if (op.estimate.basis.empty()) return;
  SideStream* side = op.background && paths_.side_streams ? &take_side_stream() : nullptr;
  const Stream& stream = side ? side->stream : stream_;
  const Workspace work = make_workspace(side ? side->doubles : doubles_, op.estimate.basis.rows);
  // Not before this, as a new workspace is zeroed on the main stream.
  if (side) stream.follow(stream_);
  blend(stream, op);
  make_gram(stream, op.product, work.gram);
  update_spectrum(stream, op, work);
  update_basis(stream, op, work);
}

}  // namespace buna::gpu
