// Sums that many threads share. Partial sums meet in a fixed order, never in atomics.
#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/kernels/lanes.cuh"
#include "cudamatrix/cuda/kernels/quad.cuh"

namespace buna::gpu {
namespace {

// A sparse row with more entries is shared among the warps of a block.
constexpr int kLongRow = 64;

struct SparseRow {
  int begin, end;
};

__device__ SparseRow sparse_row(const SparseProduct& op, int r) {
  const int row = op.selected ? op.selected[r] : r;
  return {op.sparse.offsets[row], op.sparse.offsets[row + 1]};
}

__device__ float sum_entries(const SparseProduct& op, SparseRow row, int step, int c) {
  float sum = 0;
  for (int i = row.begin; i < row.end; i += step) {
    sum += op.sparse.values[i] * op.dense(op.sparse.columns[i], c);
  }
  return sum;
}

__device__ void store_sum(const SparseProduct& op, const float* beta_factor, int r, int c,
                          float sum) {
  if (op.beta != 0) sum += op.beta * (beta_factor ? *beta_factor : 1) * op.out(r, c);
  op.out(r, c) = sum;
}

// A block takes a strip of 32 columns in a part of the rows, and a warp one row of it at a time.
struct ColumnJob : ColumnSums {
  int strips = 0, parts = 0;
  int first_strip = 0;  // of all the jobs'
  int64_t first_partial = 0;
};

__device__ void sum_columns(const ColumnJob& op, double* partials, int32_t* arrivals) {
  constexpr int kWarps = kBlock / kWarp;
  if (static_cast<int>(blockIdx.x) >= op.strips * op.parts) return;
  const int strip = blockIdx.x % op.strips, part = blockIdx.x / op.strips;
  const int cols = op.a.cols, c = strip * kWarp + threadIdx.x % kWarp;
  const int rows = c < cols ? op.a.rows : 0;
  const BasicView<double> partial{partials + op.first_partial, op.parts, cols, cols};
  double sum = 0;
  for (int r = part * kWarps + threadIdx.x / kWarp; r < rows; r += op.parts * kWarps) {
    const float x = op.row_scales ? op.a(r, c) / op.row_scales[r] : op.a(r, c);
    sum += summand_of(op.summand, x, op.summand == Summand::kProduct ? op.b(r, c) : 0);
  }
  sum = sum_over_warps(sum);
  const bool writes = threadIdx.x < kWarp && c < cols;
  if (writes) partial(part, c) = sum;
  if (!last_to_arrive(arrivals + op.first_strip + strip, op.parts) || !writes) return;
  sum = 0;
  for (int i = 0; i < op.parts; ++i) sum += __ldcg(&partial(i, c));
  (op.sums.rows == 1 ? op.sums(0, c) : op.sums(c, 0)) = static_cast<float>(op.alpha * sum);
}

// `partials` has an element for each block of the grid.
__device__ void sum_squares(const Joined<SumSquares>& jobs, double* partials, int32_t* arrivals) {
  const Job<SumSquares>& own = jobs.items[blockIdx.y];
  if (blockIdx.x >= own.grid.blocks()) return;
  double sum = 0;
  own.grid.visit([&](int r, int q) {
    if (own.in.empty()) return;
    for (const double value : load_quad(own.in, r, q).values) sum += value * value;
  });
  sum = block_sum(sum);
  if (threadIdx.x == 0) partials[blockIdx.y * gridDim.x + blockIdx.x] = sum;
  int blocks = 0;
  for (int j = 0; j < jobs.count; ++j) blocks += jobs.items[j].grid.blocks();
  if (!last_to_arrive(arrivals, blocks)) return;
  for (int j = 0; j < jobs.count; ++j) {
    const Job<SumSquares>& op = jobs.items[j];
    const double* partial = partials + j * gridDim.x;
    sum = block_sum<double>(op.grid.blocks(), [&](int i) { return __ldcg(partial + i); });
    if (threadIdx.x > 0) continue;
    *op.total = op.alpha * sum + op.constant + (op.beta == 0 ? 0 : op.beta * *op.total);
  }
}

}  // namespace

void BackEnd::perform(Span<const SumSquares> ops) {
  const Joined<SumSquares> jobs = join(stream_, ops, [](const SumSquares& op) {
    return std::pair(std::max(op.in.rows, 1), std::max(quads(op.in.cols), 1));
  });
  doubles_.resize(ops.size() * jobs.blocks);
  arrivals_.resize(1);
  double* partials = doubles_.data();
  int32_t* arrivals = arrivals_.data();
  for_each_job(stream_, jobs, [=] __device__(const Joined<SumSquares>& all) {
    sum_squares(all, partials, arrivals);
  });
}

void BackEnd::perform(Span<const ColumnSums> ops) {
  constexpr int kLeastRows = 128, kMostParts = 64;
  using Jobs = Joined<ColumnSums, ColumnJob>;
  Jobs jobs;
  int all_strips = 0;
  int64_t all_partials = 0;
  for (const ColumnSums& op : ops) {
    const int strips = divide_up(op.a.cols, kWarp);
    const int parts = std::clamp(divide_up(op.a.rows, kLeastRows), 1, kMostParts);
    jobs.add({op, strips, parts, all_strips, all_partials}, strips * parts);
    all_strips += strips;
    all_partials += int64_t{parts} * op.a.cols;
  }
  doubles_.resize(all_partials);
  arrivals_.resize(all_strips);
  double* partials = doubles_.data();
  int32_t* arrivals = arrivals_.data();
  for_each_job(stream_, jobs, [=] __device__(const Jobs& all) {
    sum_columns(all.items[blockIdx.y], partials, arrivals);
  });
}

// The host cannot see the rows' lengths. So the first kernel does the short rows and lists the long
// ones for the second. The order of that list varies, but no result depends on it.
void BackEnd::perform(const SparseProduct& op) { perform(op, nullptr); }

void BackEnd::perform(const SparseProduct& op, const float* beta_factor) {
  if (op.out.empty()) return;
  long_rows_.resize(1 + op.out.rows);
  int32_t* count = long_rows_.data();
  int32_t* long_rows = count + 1;
  stream_.zero(count, sizeof *count);
  for_each_element(stream_, op.out.rows, op.out.cols, [=] __device__(int r, int c) {
    const SparseRow row = sparse_row(op, r);
    if (row.end - row.begin <= kLongRow) {
      store_sum(op, beta_factor, r, c, sum_entries(op, row, 1, c));
    } else if (c == 0) {
      long_rows[atomicAdd(count, 1)] = r;
    }
  });
  const int strips = divide_up(op.out.cols, kWarp);
  const dim3 blocks(strips, divide_up(full_grid(stream_) / 4, strips));
  for_each_thread(stream_, blocks, kLargestBlock, [=] __device__() {
    const int c = blockIdx.x * kWarp + threadIdx.x % kWarp;
    for (int i = blockIdx.y; i < *count; i += gridDim.y) {
      SparseRow row = sparse_row(op, long_rows[i]);
      row.begin += threadIdx.x / kWarp;
      const float sum =
          sum_over_warps(c < op.out.cols ? sum_entries(op, row, kLargestBlock / kWarp, c) : 0);
      if (threadIdx.x < kWarp && c < op.out.cols) store_sum(op, beta_factor, long_rows[i], c, sum);
    }
  });
}

}  // namespace buna::gpu
