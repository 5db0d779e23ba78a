#include "parallel/gradient_exchange.h"

#include <algorithm>
#include <numeric>

namespace buna {
namespace {

// Row r has a 1 in each column i with ids[i] == all_ids[r].
SparseMatrix placement_of(Span<const int32_t> ids, const std::vector<int32_t>& all_ids) {
  SparseMatrix placement;
  placement.columns.resize(ids.size());
  std::iota(placement.columns.begin(), placement.columns.end(), 0);
  std::stable_sort(placement.columns.begin(), placement.columns.end(),
                   [&](int32_t a, int32_t b) { return ids[a] < ids[b]; });
  placement.values.assign(ids.size(), 1);
  placement.offsets.assign(1, 0);
  size_t placed = 0;
  for (const int32_t id : all_ids) {
    while (placed < ids.size() && ids[placement.columns[placed]] == id) ++placed;
    placement.offsets.push_back(static_cast<int32_t>(placed));
  }
  return placement;
}

}  // namespace

GradientExchange::GradientExchange(Device& device, Ranks& ranks)
    : device_(device),
      ranks_(ranks),
      collectives_(ranks.collectives(device)),
      device_ids_(device),
      placement_(device),
      rows_(device) {}

void GradientExchange::start_sum(View gradient) {
  if (!gradient.empty()) collectives_->start_sum(extent_of(gradient));
}

void GradientExchange::finish() { collectives_->finish(); }

GradientExchange::Rows GradientExchange::sum_rows(Span<const int32_t> ids, ConstView gradient) {
  ids_ = ranks_.concatenate(ids);
  std::sort(ids_.begin(), ids_.end());
  ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
  device_ids_.upload(ids_);
  placement_.upload(placement_of(ids, ids_));
  const View rows = rows_.resize(static_cast<int>(ids_.size()), gradient.cols);
  device_.run(SparseProduct{placement_.view(), gradient, rows});
  start_sum(rows);
  finish();
  return {ids_, device_ids_.data(), rows};
}

}  // namespace buna
