#include "parallel/column_exchange.h"

namespace buna {
namespace {

template <typename T>
BasicView<T> columns_of(BasicView<T> whole, int rank, int ranks) {
  const Share share = share_of(whole.cols, rank, ranks);
  return whole.col_range(share.first, share.count);
}

}  // namespace

void ColumnExchange::gather(ConstView own, View whole) {
  const Span<float> parts = make_parts(whole);
  device_.copy(own, part(whole, ranks_.rank()));
  collectives_.start_gather(parts);
  collectives_.finish();
  for (int rank = 0; rank < ranks_.size(); ++rank) {
    device_.copy(part(whole, rank), columns_of(whole, rank, ranks_.size()));
  }
}

View ColumnExchange::start_sum(ConstView whole) {
  const Span<float> parts = make_parts(whole);
  for (int rank = 0; rank < ranks_.size(); ++rank) {
    device_.copy(columns_of(whole, rank, ranks_.size()), part(whole, rank));
  }
  collectives_.start_sum_parts(parts);
  return part(whole, ranks_.rank());
}

Span<float> ColumnExchange::make_parts(ConstView whole) {
  const int widest = columns_of(whole, 0, ranks_.size()).cols;
  const View parts = parts_.resize(whole.rows * ranks_.size(), widest);
  return {parts.data, static_cast<size_t>(parts.rows * parts.stride)};
}

View ColumnExchange::part(ConstView whole, int rank) const {
  const int cols = columns_of(whole, rank, ranks_.size()).cols;
  return parts_.view().row_range(whole.rows * rank, whole.rows).col_range(0, cols);
}

}  // namespace buna
