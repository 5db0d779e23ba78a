// An update is queued whole: its branches are taken in the kernels, so the host never waits. All of
// a step's updates share their launches, and so solve their eigenproblems side by side.
#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/joined.cuh"
#include "cudamatrix/cuda/kernels/small_algebra.cuh"

namespace buna::gpu {
namespace {

// An odd rank is padded with a row and a column of zeros, which no rotation touches.
struct Workspace {
  Symmetric gram;      // Y Y'
  DoubleView vectors;  // its eigenvectors
  DoubleView sorted;   // the same, by descending eigenvalue
  double *eigenvalues, *shrinkages, *scratch;
  double* may_be_skewed;  // 0 or 1, as update_fisher_spectrum() says
  int32_t* is_skewed;     // above 0 if a test of the rows confirms that
};

struct Update : NaturalGradientUpdate {
  double* memory = nullptr;

  BUNA_HOST_DEVICE int rank() const { return estimate.basis.rows; }
  BUNA_HOST_DEVICE int size() const { return rank() + rank() % 2; }
  size_t doubles() const { return size_t{3} * (size() + 1) * size() + 2; }
  // Jacobi's method is hundreds of short rounds, so it matters how near its matrices are.
  BUNA_HOST_DEVICE size_t shared_bytes() const {
    return (Symmetric{nullptr, size()}.elements() + (size_t{2} + size()) * size()) * sizeof(double);
  }
  __device__ bool skipped() const { return !is_finite(*squared_norm); }
  __device__ Workspace workspace() const {
    const int n = size();
    const DoubleView all{memory, 3 * n + 3, n, n}, rest = all.row_range(3 * n, 3);
    return {{memory, n},
            all.row_range(n, n),
            all.row_range(2 * n, n),
            rest.row(0),
            rest.row(1),
            rest.row(2),
            rest.row(3),
            reinterpret_cast<int32_t*>(rest.row(3) + 1)};
  }
};

using Updates = Joined<NaturalGradientUpdate, Update>;

// Calls body(r, c) for this thread's share of a matrix that a row of the grid takes.
template <typename Body>
__device__ void share_in_grid(ConstView shape, const Body& body) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < shape.size();
       i += gridDim.x * blockDim.x) {
    body(i / shape.cols, i % shape.cols);
  }
}

// Calls body(i, j, row i . row j) in one thread for each j <= i < size. Rows past the last are
// zeros.
template <typename Body>
__device__ void for_row_products(ConstView rows, int size, const Body& body) {
  const int warps = blockDim.x / kWarp, lane = threadIdx.x % kWarp;
  for (int k = blockIdx.x * warps + threadIdx.x / kWarp; k < size * size; k += gridDim.x * warps) {
    const int i = k / size, j = k % size, cols = i < rows.rows ? rows.cols : 0;
    if (j > i) continue;
    double sum = 0;
    for (int c = lane; c < cols; c += kWarp) sum += static_cast<double>(rows(i, c)) * rows(j, c);
    sum = warp_sum(sum);
    if (lane == 0) body(i, j, sum);
  }
}

// Leaves Y in each product.
void make_grams(const Stream& stream, const Updates& updates) {
  for_each_job(stream, updates, [] __device__(const Updates& all) {
    const Update& op = all.items[blockIdx.y];
    share_in_grid(op.product, [&](int r, int c) {
      const double variance = op.estimate.spectrum[r] + op.estimate.spectrum[op.rank()];
      op.product(r, c) = op.eta / op.rows * op.product(r, c) +
                         static_cast<float>((1 - op.eta) * variance) * op.estimate.basis(r, c);
    });
  });
  for_each_job(stream, updates, [] __device__(const Updates& all) {
    const Update& op = all.items[blockIdx.y];
    const Symmetric gram = op.workspace().gram;
    for_row_products(op.product, gram.size, [&](int i, int j, double sum) { gram(i, j) = sum; });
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

// The vectors' odd stride spreads a column over the banks.
__device__ void move_to_shared(Workspace& work) {
  const int size = work.gram.size;
  double* shared = dynamic_shared<double>();
  share_in_block(work.gram.elements(), [&](int i) { shared[i] = work.gram.data[i]; });
  work.gram.data = shared;
  work.vectors = {shared + work.gram.elements(), size, size, size + 1};
  work.scratch = work.vectors.row(size);
  __syncthreads();
}

__global__ void __launch_bounds__(kLargestBlock)
    spectrum_kernel(const __grid_constant__ Updates updates, size_t shared_bytes) {
  const Update& op = updates.items[blockIdx.x];
  if (op.skipped()) return;
  Workspace work = op.workspace();
  if (op.shared_bytes() <= shared_bytes) move_to_shared(work);
  diagonalize(work.gram, work.vectors, reinterpret_cast<Rotation*>(work.scratch));
  sort_eigenvectors(work, op.rank());
  if (threadIdx.x == 0) {
    *work.may_be_skewed = update_fisher_spectrum(op, work.eigenvalues);
    *work.is_skewed = 0;
  }
  __syncthreads();
  share_in_block(op.rank(), [&](int i) {
    work.shrinkages[i] =
        natural_gradient_shrinkage(op.estimate.spectrum[i], natural_gradient_damping(op.estimate));
  });
}

void update_spectra(const Stream& stream, const Updates& updates) {
  size_t shared_bytes = 0;
  int threads = 0;
  for (int i = 0; i < updates.count; ++i) {
    const Update& op = updates.items[i];
    threads = std::max(threads, threads_for(op.size() * op.size() / 2));
    if (op.shared_bytes() > most_dynamic_shared(stream)) continue;
    shared_bytes = std::max(shared_bytes, op.shared_bytes());
  }
  allow_dynamic_shared(stream, spectrum_kernel);
  launch(launch_config(stream, dim3(updates.count), threads, shared_bytes), spectrum_kernel,
         updates, shared_bytes);
}

void update_bases(const Stream& stream, Updates updates) {
  for_each_job(stream, updates, [] __device__(const Updates& all) {
    const Update& op = all.items[blockIdx.y];
    if (op.skipped()) return;
    const Workspace work = op.workspace();
    share_in_grid(op.product, [&](int r, int c) {
      double sum = 0;
      for (int i = 0; i < op.rank(); ++i) sum += work.sorted(r, i) * op.product(i, c);
      op.estimate.basis(r, c) = static_cast<float>(sum / sqrt(work.eigenvalues[r]));
    });
  });
  // Gram-Schmidt has work for one block only, so it is worth a test that all can share.
  for_each_job(stream, updates, [] __device__(const Updates& all) {
    const Update& op = all.items[blockIdx.y];
    const Workspace work = op.workspace();
    if (op.skipped() || *work.may_be_skewed == 0) return;
    for_row_products(op.estimate.basis, op.rank(), [&](int i, int j, double sum) {
      if (!(fabs(sum - (i == j)) < 1e-4)) atomicAdd(work.is_skewed, 1);
    });
  });
  const unsigned blocks = std::exchange(updates.blocks, 1);
  for_each_job(stream, updates, [] __device__(const Updates& all) {
    const Update& op = all.items[blockIdx.y];
    const Workspace work = op.workspace();
    if (!op.skipped() && *work.is_skewed > 0) orthonormalize(op.estimate.basis, work.scratch);
  });
  updates.blocks = blocks;
  for_each_job(stream, updates, [] __device__(const Updates& all) {
    const Update& op = all.items[blockIdx.y];
    if (op.skipped()) return;
    const double* shrinkages = op.workspace().shrinkages;
    share_in_grid(op.product, [&](int r, int c) {
      op.estimate.shrunk_basis(r, c) = static_cast<float>(shrinkages[r]) * op.estimate.basis(r, c);
    });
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

void BackEnd::perform(Span<const NaturalGradientUpdate> ops) {
  const bool aside = ops[0].background && side_stream_;
  DeviceArray<double>& memory = aside ? side_doubles_ : doubles_;
  size_t doubles = 0;
  for (const NaturalGradientUpdate& op : ops) doubles += Update{op}.doubles();
  memory.resize(doubles);
  Updates updates;
  double* next = memory.data();
  for (const NaturalGradientUpdate& op : ops) {
    if (op.estimate.basis.empty()) continue;
    const Update update{op, next};
    next += update.doubles();
    const int blocks = divide_up(static_cast<int>(op.product.size()), kBlock);
    updates.add(update, std::min(blocks, stream_.card().multiprocessors * 2));
  }
  if (updates.count == 0) return;
  // Not before this, as new memory is zeroed on the main stream.
  const Stream& stream = aside ? fork() : stream_;
  make_grams(stream, updates);
  update_spectra(stream, updates);
  update_bases(stream, updates);
}

}  // namespace buna::gpu
