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

}  // namespace

void BackEnd::perform(const SumSquares& op) {
  const ElementGrid grid(stream_, std::max(op.in.rows, 1), std::max(quads(op.in.cols), 1));
  const int parts = grid.blocks.x * grid.blocks.y;
  doubles_.resize(parts);
  arrivals_.resize(1);
  double* partial = doubles_.data();
  int32_t* arrivals = arrivals_.data();
  for_each_thread(stream_, grid.blocks, kBlock, [=] __device__() {
    double sum = 0;
    grid.visit([&](int r, int q) {
      if (op.in.empty()) return;
      for (const double value : load_quad(op.in, r, q).values) sum += value * value;
    });
    sum = block_sum(sum);
    if (threadIdx.x == 0) partial[blockIdx.y * gridDim.x + blockIdx.x] = sum;
    if (!last_to_arrive(arrivals, parts)) return;
    sum = op.alpha * block_sum<double>(parts, [&](int i) { return __ldcg(partial + i); });
    if (threadIdx.x == 0) *op.total = op.beta == 0 ? sum : sum + op.beta * *op.total;
  });
}

// A warp takes 32 columns of one row at a time.
void BackEnd::perform(const ColumnSums& op) {
  constexpr int kWarps = kBlock / kWarp;
  constexpr int kLeastRowsPerWarp = 16;
  constexpr int kMostParts = 64;
  const int cols = op.a.cols;
  const int parts = std::clamp(divide_up(op.a.rows, kWarps * kLeastRowsPerWarp), 1, kMostParts);
  doubles_.resize(static_cast<size_t>(parts) * cols);
  const BasicView<double> partial{doubles_.data(), parts, cols, cols};
  arrivals_.resize(divide_up(cols, kWarp));
  int32_t* arrivals = arrivals_.data();
  for_each_thread(stream_, dim3(divide_up(cols, kWarp), parts), kBlock, [=] __device__() {
    const int c = blockIdx.x * kWarp + threadIdx.x % kWarp;
    const int rows = c < cols ? op.a.rows : 0;
    double sum = 0;
    for (int r = blockIdx.y * kWarps + threadIdx.x / kWarp; r < rows; r += parts * kWarps) {
      const float x = op.row_scales ? op.a(r, c) / op.row_scales[r] : op.a(r, c);
      sum += summand_of(op.summand, x, op.summand == Summand::kProduct ? op.b(r, c) : 0);
    }
    sum = sum_over_warps(sum);
    if (threadIdx.x < kWarp && c < cols) partial(blockIdx.y, c) = sum;
    if (!last_to_arrive(arrivals + blockIdx.x, parts) || threadIdx.x >= kWarp || c >= cols) return;
    sum = 0;
    for (int part = 0; part < parts; ++part) sum += __ldcg(&partial(part, c));
    (op.sums.rows == 1 ? op.sums(0, c) : op.sums(c, 0)) = static_cast<float>(op.alpha * sum);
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
