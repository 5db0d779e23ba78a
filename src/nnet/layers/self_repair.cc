#include "nnet/layers/self_repair.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace buna {

SelfRepairer::SelfRepairer(Device& device, Parameters& parameters, std::vector<Row> rows, int units,
                           int group)
    : device_(device), rows_(std::move(rows)), terms_(device) {
  const auto has_scale = [](const Row& row) { return row.settings.scale != 0; };
  if (!parameters.repairs() || std::none_of(rows_.begin(), rows_.end(), has_scale)) return;
  const int count = static_cast<int>(rows_.size());
  statistics_ = parameters.add_slopes(count * units, group);
  terms_.resize(count, units);
}

void SelfRepairer::observe(int row, ColumnSums sums) {
  const View latest = statistics_.latest;
  if (latest.empty()) return;
  sums.sums = latest.col_range(row * sums.a.cols, sums.a.cols);
  device_.run(sums);
  if (row + 1 < static_cast<int>(rows_.size())) return;
  device_.fill(latest.col_range(latest.cols - 1, 1), static_cast<float>(sums.a.rows));
}

ConstView SelfRepairer::terms(const StepState* coin, uint64_t seed) {
  const View terms = terms_.view();
  const View totals = statistics_.totals;
  for (int r = 0; r < terms.rows; ++r) {
    const auto& [nonlinearity, settings] = rows_[r];
    const float lower =
        settings.lower_threshold.value_or(nonlinearity == Nonlinearity::kTanh ? 0.2F : 0.05F);
    const float upper = nonlinearity == Nonlinearity::kRelu
                            ? settings.upper_threshold.value_or(0.95F)
                            : std::numeric_limits<float>::infinity();
    const float extra_count = statistics_.group == SlopeStatistics::kNoGroup ? 0 : 1;
    device_.run(SelfRepair{&totals(0, r * terms.cols), &totals(0, totals.cols - 1), terms.row(r),
                           terms.cols, settings.scale, lower, upper, extra_count, coin, seed});
  }
  return terms;
}

}  // namespace buna
