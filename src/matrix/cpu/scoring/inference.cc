// A tile of the result stays in registers while a panel of weights streams past it. The left
// operand is read where it lies, as a product of a few rows cannot repay copying it.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "matrix/cpu/scoring/inference.cc"
#include "matrix/cpu/scoring/inference.h"

#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include <cmath>
#include <cstring>

#include "matrix/cpu/integer_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace buna::cpu::HWY_NAMESPACE {
namespace {

constexpr int kPanel = PackedWeights::kPanel, kGroup = PackedWeights::kGroup;
constexpr int kPanelVectors = kPanel / kLanes;
constexpr int kRegisters = kLanes >= 16 ? 32 : 16;
// A step of either kernel takes one cache line of a panel. This many are fetched ahead.
constexpr int kLinesAhead = 24;

// Rows are dealt evenly into tiles, the higher ones first.
struct Tiling {
  Tiling(int rows, int most_in_tile)
      : count((rows + most_in_tile - 1) / most_in_tile),
        low(rows / count),
        high_tiles(rows % count) {}

  int first_row(int tile) const { return tile * low + std::min(tile, high_tiles); }
  int rows(int tile) const { return low + (tile < high_tiles ? 1 : 0); }

  int count, low, high_tiles;
};

// The steps of a tile: all of them, or those of a list that goes on for kLinesAhead more.
struct EveryStep {
  int64_t count;
  HWY_INLINE int64_t operator[](int64_t i) const { return i; }
};

struct ListedSteps {
  int64_t count;
  const int32_t* list;
  HWY_INLINE int64_t operator[](int64_t i) const { return list[i]; }
};

// The kernels give a product its arithmetic: what a step along the inputs reads and adds, and
// how the sums become outputs.
struct FloatKernel {
  using Vector = Lanes;
  using Element = float;
  static constexpr int kSums = kRegisters * 3 / 4;

  ConstView x;
  const PackedWeights& w;

  int steps() const { return w.inputs; }
  EveryStep steps_of(int /*tile*/) const { return {steps()}; }
  const float* weights() const { return w.values.data(); }
  const float* row(int r) const { return x.row(r); }
  static HWY_INLINE Lanes zero() { return {}; }
  static HWY_INLINE Lanes load(const float* at) { return hn::LoadU(Tag(), at); }
  static HWY_INLINE Lanes broadcast(const float* at) { return *at; }
  static HWY_INLINE Lanes add(Lanes sums, Lanes x, Lanes w) { return mul_add(x, w, sums); }
  HWY_INLINE Lanes finish(Lanes sums, int /*r*/, WholeVector at) const {
    return sums + at.load(w.bias.data());
  }
};

// The same sums, bit for bit.
struct SparseFloatKernel : FloatKernel {
  const LiveInputs& live;

  ListedSteps steps_of(int tile) const {
    return {live.counts[tile], &live.inputs[tile * live.stride]};
  }
};

template <typename Products>
struct ByteKernel : Products {
  using Vector = Ints;
  using Element = int32_t;  // a group of levels
  static constexpr int kSums = kRegisters * 5 / 8;

  const QuantizedRows& x;
  const PackedWeights& w;

  int steps() const { return w.groups(); }
  EveryStep steps_of(int /*tile*/) const { return {steps()}; }
  const int32_t* weights() const { return reinterpret_cast<const int32_t*>(w.levels.data()); }
  const int32_t* row(int r) const {
    return reinterpret_cast<const int32_t*>(&x.levels[r * x.stride]);
  }
  static HWY_INLINE Ints zero() { return hn::Zero(IntTag()); }
  static HWY_INLINE Ints load(const int32_t* at) { return hn::LoadU(IntTag(), at); }
  static HWY_INLINE Ints broadcast(const int32_t* at) {
    int32_t group = 0;
    std::memcpy(&group, at, sizeof(group));
    return hn::Set(IntTag(), group);
  }
  HWY_INLINE Lanes finish(Ints sums, int r, WholeVector at) const {
    const Lanes levels =
        mul_add(hn::ConvertTo(Tag(), sums), x.steps[r], x.lowest[r] * at.load(w.level_sums.data()));
    return mul_add(levels, at.load(w.scales.data()), at.load(w.bias.data()));
  }
};

struct Result {
  View out;
  bool accumulate;

  template <typename Place>
  HWY_INLINE void put(Lanes value, int r, Place at) const {
    at.store(accumulate ? value + at.load(out.row(r)) : value, out.row(r));
  }
};

template <int kRows, int kPanels, typename Kernel>
HWY_NOINLINE void multiply_tile(const Kernel& kernel, int tile, int first_row, int panel,
                                Result result) {
  constexpr int kVectors = kPanels * kPanelVectors;
  typename Kernel::Vector sums[kRows][kVectors];
  const typename Kernel::Element* rows[kRows];
#pragma GCC unroll 16
  for (int r = 0; r < kRows; ++r) {
    rows[r] = kernel.row(first_row + r);
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) sums[r][v] = Kernel::zero();
  }

  const int64_t panel_size = int64_t{kernel.steps()} * kPanel;
  const auto* panels = kernel.weights() + panel * panel_size;
  const auto steps = kernel.steps_of(tile);
  for (int64_t i = 0; i < steps.count; ++i) {
    const int64_t step = steps[i];
    typename Kernel::Vector weights[kVectors];
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) {
      const auto* first = panels + v / kPanelVectors * panel_size + v % kPanelVectors * kLanes;
      if (v % kPanelVectors == 0) hwy::Prefetch(first + steps[i + kLinesAhead] * kPanel);
      weights[v] = Kernel::load(first + step * kPanel);
    }
#pragma GCC unroll 16
    for (int r = 0; r < kRows; ++r) {
      const auto x = Kernel::broadcast(rows[r] + step);
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) sums[r][v] = Kernel::add(sums[r][v], x, weights[v]);
    }
  }

#pragma GCC unroll 16
  for (int v = 0; v < kVectors; ++v) {
    const int col = panel * kPanel + v * kLanes, room = result.out.cols - col;
#pragma GCC unroll 16
    for (int r = 0; r < kRows; ++r) {
      const Lanes value = kernel.finish(sums[r][v], first_row + r, {col});
      if (HWY_LIKELY(room >= kLanes)) {
        result.put(value, first_row + r, WholeVector{col});
      } else if (room > 0) {
        result.put(value, first_row + r, PartialVector{col, room});
      }
    }
  }
}

// Takes all rows past kPanels panels, in tiles of kRows or kRows - 1.
template <int kRows, int kPanels, typename Kernel>
void multiply_panels(const Kernel& kernel, const Tiling& tiling, int panel, Result result) {
  for (int tile = 0; tile < tiling.count; ++tile) {
    const int row = tiling.first_row(tile);
    if (tiling.rows(tile) == kRows) {
      multiply_tile<kRows, kPanels>(kernel, tile, row, panel, result);
    } else if constexpr (kRows > 1) {
      multiply_tile<kRows - 1, kPanels>(kernel, tile, row, panel, result);
    }
  }
}

template <typename Kernel>
constexpr int kMostTileRows = std::clamp(Kernel::kSums / kPanelVectors, 1, 6);

// Low tiles are made wide, so that there are enough sums to hide the latency of adding to one.
template <typename Kernel, int kRows = kMostTileRows<Kernel>>
void multiply(const Kernel& kernel, Result result) {
  const Tiling tiling(result.out.rows, kMostTileRows<Kernel>);
  if constexpr (kRows > 1) {
    if (tiling.rows(0) < kRows) return multiply<Kernel, kRows - 1>(kernel, result);
  }
  constexpr int kPanels = std::clamp(Kernel::kSums / (kRows * kPanelVectors), 1, 4);
  int panel = 0;
  for (; panel + kPanels <= kernel.w.panels(); panel += kPanels) {
    multiply_panels<kRows, kPanels>(kernel, tiling, panel, result);
  }
  for (; panel < kernel.w.panels(); ++panel) {
    multiply_panels<kRows, 1>(kernel, tiling, panel, result);
  }
}

// Writes the columns in which `rows` are not all zero, and up to kLanes values after them. Returns
// their number. NaN is not zero.
int list_live_inputs(ConstView rows, int32_t* list) {
  size_t count = 0;
  for_vectors(rows.cols, [&](auto at) {
    Ints bits = hn::Zero(IntTag());
    for (int r = 0; r < rows.rows; ++r) {
      bits = hn::Or(bits, hn::BitCast(IntTag(), at.load(rows.row(r)).v));
    }
    const auto is_live = hn::Ne(hn::ShiftLeft<1>(bits), hn::Zero(IntTag()));  // without the signs
    hn::StoreU(hn::Compress(hn::Iota(IntTag(), at.offset), is_live), IntTag(), list + count);
    count += hn::CountTrue(IntTag(), is_live);
  });
  return static_cast<int>(count);
}

void multiply_floats(ConstView x, const PackedWeights& weights, LiveInputs& live, Result result) {
  const Tiling tiling(x.rows, kMostTileRows<FloatKernel>);
  live.stride = int64_t{x.cols} + std::max(kLinesAhead, kLanes);
  live.inputs.resize(std::max<size_t>(live.inputs.size(), tiling.count * live.stride));
  live.counts.resize(tiling.count);
  for (int tile = 0; tile < tiling.count; ++tile) {
    int32_t* list = &live.inputs[tile * live.stride];
    const int count =
        list_live_inputs(x.row_range(tiling.first_row(tile), tiling.rows(tile)), list);
    // Following a list costs a little, and the first tile tells what kind of values these are.
    if (tile == 0 && count >= x.cols - x.cols / 8) return multiply(FloatKernel{x, weights}, result);
    std::fill_n(list + count, kLinesAhead, 0);
    live.counts[tile] = count;
  }
  multiply(SparseFloatKernel{{x, weights}, live}, result);
}

// See PackedWeights::input_centers.
void balance_row(const float* row, const PackedWeights& weights, float* out) {
  constexpr int kVectors = PackedWeights::kMixed / kLanes;
  const float *centers = weights.input_centers.data(), *scales = weights.input_scales.data();
  const Ints lane = hn::Iota(IntTag(), 0);
  int done = 0;
  for (; done + PackedWeights::kMixed <= weights.inputs; done += PackedWeights::kMixed) {
    Lanes run[kVectors];
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) {
      const WholeVector at{done + v * kLanes};
      run[v] = (at.load(row) - at.load(centers)) * at.load(scales);
    }
#pragma GCC unroll 4
    for (int distance = 1; distance < kLanes; distance *= 2) {
      const Ints bit = hn::Set(IntTag(), distance);
      const auto partners = hn::IndicesFromVec(Tag(), hn::Xor(lane, bit));
      const Lanes signs = if_positive(hn::ConvertTo(Tag(), hn::And(lane, bit)), -1.F, 1.F);
#pragma GCC unroll 16
      for (Lanes& one : run) one = mul_add(one, signs, hn::TableLookupLanes(one.v, partners));
    }
#pragma GCC unroll 4
    for (int distance = 1; distance < kVectors; distance *= 2) {
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) {
        if ((v & distance) != 0) continue;
        const Lanes a = run[v], b = run[v + distance];
        run[v] = a + b;
        run[v + distance] = a - b;
      }
    }
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) WholeVector{done + v * kLanes}.store(run[v], out);
  }
  for (; done < weights.inputs; ++done) out[done] = (row[done] - centers[done]) * scales[done];
}

// A row that is not finite gets a lowest of NaN, which reaches the outputs.
void quantize_rows(ConstView x, const PackedWeights& weights, QuantizedRows& out) {
  constexpr float kTopLevel = 255;
  out.stride = (int64_t{x.cols} + kPanel - 1) / kPanel * kPanel;
  out.levels.resize(std::max<size_t>(out.levels.size(), x.rows * out.stride));
  out.lowest.resize(x.rows);
  out.steps.resize(x.rows);
  if (weights.balanced()) out.balanced.resize(x.cols);
  for (int r = 0; r < x.rows; ++r) {
    if (weights.balanced()) balance_row(x.row(r), weights, out.balanced.data());
    const float* row = weights.balanced() ? out.balanced.data() : x.row(r);
    Lanes top = row[0], negated_bottom = -row[0], poison;
    for_vectors(x.cols, [&](auto at) {
      const Lanes value = at.load(row, row[0]);
      top = max_of(top, value);
      negated_bottom = max_of(negated_bottom, 0.F - value);
      poison = poison + 0.F * value;
    });
    const float lowest = total_of(poison) - largest_of(negated_bottom);
    const float step = std::max((largest_of(top) - lowest) / kTopLevel, 1e-30F);
    const float inverse = 1 / step;
    uint8_t* levels = &out.levels[r * out.stride];
    for_vectors(x.cols, [=](auto at) {
      const hn::Rebind<uint8_t, Tag> bytes;
      const Lanes level = (at.load(row) - lowest) * inverse;
      hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt(level.v)), bytes, levels + at.offset);
    });
    out.lowest[r] = lowest;
    out.steps[r] = step;
  }
}

void multiply_bytes(const QuantizedRows& x, const PackedWeights& weights, Result result) {
  static const bool fused = FusedByteProducts::available();
  if (fused) return multiply(ByteKernel<FusedByteProducts>{{}, x, weights}, result);
  multiply(ByteKernel<ByteProducts>{{}, x, weights}, result);
}

// Some outputs of 8-bit weights, where they lie. `first` begins a panel.
PackedWeights borrow_outputs(const PackedWeights& weights, int first, int count) {
  const auto part = [&](const auto& all, int64_t each) {
    return std::decay_t<decltype(all)>(nullptr, all.data() + first * each, count * each);
  };
  return {count,
          weights.inputs,
          part(weights.bias, 1),
          {},
          part(weights.levels, int64_t{weights.groups()} * kGroup),
          part(weights.scales, 1),
          part(weights.level_sums, 1)};
}

void add_row_of_exponentials(const float* row, int size, ExponentialSum& sum) {
  Lanes peaks = sum.largest, total;
  for_vectors(size, [&](auto at) { peaks = max_of(peaks, at.load(row, -FLT_MAX)); });
  const float largest = largest_of(peaks);
  for_vectors(size, [&](auto at) { total = total + exp_of(at.load(row, -FLT_MAX) - largest); });
  if (largest != sum.largest) sum.scaled *= std::exp(double{sum.largest} - largest);
  sum = {largest, sum.scaled + total_of(total)};
}

}  // namespace

void apply_packed_impl(ConstView x, const PackedWeights& weights, bool accumulate, View out,
                       ProductScratch& scratch) {
  static_assert(kGroup == sizeof(int32_t));
  if (out.empty()) return;
  if (!weights.quantized()) return multiply_floats(x, weights, scratch.live, {out, accumulate});
  quantize_rows(x, weights, scratch.quantized);
  multiply_bytes(scratch.quantized, weights, {out, accumulate});
}

void log_sums_of_products_impl(ConstView x, const PackedWeights& weights, float* out, View products,
                               ProductScratch& scratch) {
  constexpr int kBlock = 24 * kPanel;  // whole tiles of any width
  quantize_rows(x, weights, scratch.quantized);
  Matrix room(products.empty() ? x.rows : 0, kBlock);
  std::vector<ExponentialSum> sums(x.rows);
  for (int first = 0; first < weights.outputs; first += kBlock) {
    const int count = std::min(kBlock, weights.outputs - first);
    const View block =
        products.empty() ? room.view().col_range(0, count) : products.col_range(first, count);
    multiply_bytes(scratch.quantized, borrow_outputs(weights, first, count), {block, false});
    for (int r = 0; r < x.rows; ++r) add_row_of_exponentials(block.row(r), count, sums[r]);
  }
  for (const ExponentialSum& sum : sums) *out++ = sum.logarithm();
}

void combine_table_row_impl(const PackedTable& table, int row, float alpha, float beta,
                            float* out) {
  const int cols = table.cols;
  if (!table.quantized()) return combine_row(table.view().row(row), alpha, beta, out, cols);
  const int8_t* levels = &table.levels[int64_t{row} * cols];
  const float *centers = table.centers.data(), *col_scales = table.col_scales.data();
  const float row_scale = table.row_scales[row];
  if (beta == 0) std::fill_n(out, cols, 0.F);
#pragma omp simd
  for (int c = 0; c < cols; ++c) {
    out[c] = beta * out[c] + alpha * (centers[c] + col_scales[c] * row_scale * levels[c]);
  }
}

void add_exponentials_impl(ConstView scores, ExponentialSum* sums) {
  for (int col = 0; col < scores.cols; col += kLanes) {
    const WholeVector at{col}, first{0};
    const int count = std::min(kLanes, scores.cols - col);
    float largest[kLanes] = {}, added[kLanes];
    for (int i = 0; i < count; ++i) largest[i] = sums[col + i].largest;
    Lanes peaks = first.load(largest), total;
    for (int r = 0; r < scores.rows; ++r) peaks = max_of(peaks, at.load(scores.row(r)));
    for (int r = 0; r < scores.rows; ++r) total = total + exp_of(at.load(scores.row(r)) - peaks);
    first.store(peaks, largest);
    first.store(total, added);
    for (int i = 0; i < count; ++i) {
      ExponentialSum& sum = sums[col + i];
      if (largest[i] != sum.largest) sum.scaled *= std::exp(double{sum.largest} - largest[i]);
      sum = {largest[i], sum.scaled + added[i]};
    }
  }
}

}  // namespace buna::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace buna::cpu {

HWY_EXPORT(apply_packed_impl);
HWY_EXPORT(log_sums_of_products_impl);
HWY_EXPORT(combine_table_row_impl);
HWY_EXPORT(add_exponentials_impl);

void apply_packed(ConstView x, const PackedWeights& weights, bool accumulate, View out,
                  ProductScratch& scratch) {
  HWY_DYNAMIC_DISPATCH(apply_packed_impl)(x, weights, accumulate, out, scratch);
}

void log_sums_of_products(ConstView x, const PackedWeights& weights, float* out, View products,
                          ProductScratch& scratch) {
  HWY_DYNAMIC_DISPATCH(log_sums_of_products_impl)(x, weights, out, products, scratch);
}

void combine_table_row(const PackedTable& table, int row, float alpha, float beta, float* out) {
  HWY_DYNAMIC_DISPATCH(combine_table_row_impl)(table, row, alpha, beta, out);
}

void add_exponentials(ConstView scores, ExponentialSum* sums) {
  HWY_DYNAMIC_DISPATCH(add_exponentials_impl)(scores, sums);
}

}  // namespace buna::cpu
#endif
