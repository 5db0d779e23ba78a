#include "cudamatrix/cuda/joining.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>

namespace buna::gpu {
namespace {

// From the first element to the last, so two runs of a matrix's columns count as overlapping.
class Extent {
 public:
  template <typename T>
  Extent(const T* start, int64_t count = 1)
      : begin_(reinterpret_cast<uintptr_t>(start)),
        end_(begin_ + (start ? count * sizeof(T) : 0)) {}
  template <typename T>
  Extent(BasicView<T> view)
      : Extent(view.data, view.empty() ? 0 : (view.rows - 1) * view.stride + view.cols) {}

  bool overlaps(const Extent& other) const {
    return std::max(begin_, other.begin_) < std::min(end_, other.end_);
  }

 private:
  uintptr_t begin_, end_;
};

using Extents = std::initializer_list<Extent>;

bool apart(Extents some, Extents others) {
  return std::none_of(some.begin(), some.end(), [&](const Extent& one) {
    return std::any_of(others.begin(), others.end(),
                       [&](const Extent& other) { return one.overlaps(other); });
  });
}

// Whether `a` writes nothing that `b` reads or writes. No joinable operation writes indexes.
bool spares(const Fill& a, const Fill& b) { return apart({a.out}, {b.out}); }

bool spares(const Combine& a, const Combine& b) { return apart({a.out}, {b.in, b.out}); }

bool spares(const ColumnSums& a, const ColumnSums& b) {
  return apart({a.sums}, {b.a, b.b, b.sums, {b.row_scales, b.a.rows}});
}

bool spares(const SelfRepair& a, const SelfRepair& b) {
  return apart({{a.terms, a.units}}, {{b.terms, b.units}, {b.slope_sums, b.units}, b.count});
}

bool spares(const LearnerStep& a, const LearnerStep& b) {
  return apart({a.change, a.values, a.first, a.second, a.third, a.multipliers, a.times, a.count},
               {b.gradient, b.change, b.values, b.first, b.second, b.third, b.multipliers, b.mask,
                b.times, b.count, b.gradient_scale, b.mean_multiplier, b.scalars});
}

bool spares(const ApplyChange& a, const ApplyChange& b) {
  return apart({a.change, a.values}, {b.change, b.values, b.factor});
}

bool spares(const NaturalGradientUpdate& a, const NaturalGradientUpdate& b) {
  const FisherEstimate &x = a.estimate, &y = b.estimate;
  return apart(
      {x.basis, x.shrunk_basis, {x.spectrum, x.basis.rows + 1}, a.product},
      {y.basis, y.shrunk_basis, {y.spectrum, y.basis.rows + 1}, b.product, b.squared_norm});
}

template <typename Op>
bool independent(const Op& a, const Op& b) {
  return spares(a, b) && spares(b, a);
}

}  // namespace

bool can_join(const Fill& earlier, const Fill& later) { return independent(earlier, later); }
bool can_join(const Combine& earlier, const Combine& later) { return independent(earlier, later); }
// Their kernel writes the totals last, and in order.
bool can_join(const SumSquares& /*earlier*/, const SumSquares& /*later*/) { return true; }
bool can_join(const ColumnSums& earlier, const ColumnSums& later) {
  return independent(earlier, later);
}
bool can_join(const SelfRepair& earlier, const SelfRepair& later) {
  return independent(earlier, later);
}
bool can_join(const ApplyChange& earlier, const ApplyChange& later) {
  return independent(earlier, later);
}
bool can_join(const LearnerStep& earlier, const LearnerStep& later) {
  return earlier.rule == later.rule && independent(earlier, later);
}
bool can_join(const NaturalGradientUpdate& earlier, const NaturalGradientUpdate& later) {
  return earlier.background == later.background && independent(earlier, later);
}

}  // namespace buna::gpu
