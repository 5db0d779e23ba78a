#include "parallel/shared_orthogonalization.h"

#include <algorithm>
#include <utility>

#include "matrix/forwarding_device.h"
#include "parallel/gradient_exchange.h"

namespace buna {
namespace {

// With more, a rank's rows of a product take less time than their exchange.
constexpr size_t kMostRanksToSplit = 4;

// Has each rank compute some rows of every product. All ranks must have the same operands.
class ProductSplitter final : public ForwardingDevice {
 public:
  ProductSplitter(Device& device, const Ranks& ranks, Collectives& collectives)
      : ForwardingDevice(device), ranks_(ranks), collectives_(collectives) {
    // Ranks with unlike cards must ask for the same products, and the Gram form's are the smaller.
    traits_.tensor_cores = false;
  }

  void run(const Operation& operation) override {
    const auto* stacked = std::get_if<Gemm>(&operation);
    if (!stacked) return inner_.run(operation);
    for (int i = 0; i < stacked->count; ++i) {
      Gemm op = stacked->part(i);
      const View all = op.c;
      const auto [first, count] = ranks_.own_share(all.rows);
      op.a = op.transpose_a ? op.a.col_range(first, count) : op.a.row_range(first, count);
      op.c = all.row_range(first, count);
      inner_.run(op);
      for (int rank = 0; rank < ranks_.size(); ++rank) {
        const Share rows = share_of(all.rows, rank, ranks_.size());
        collectives_.start_broadcast(extent_of(all.row_range(rows.first, rows.count)), rank);
      }
    }
    collectives_.finish();
  }

 private:
  const Ranks& ranks_;
  Collectives& collectives_;
};

// In multiply-adds: two products with the matrix, and those of the iterations.
double cost_of(const Orthogonalizer::Job& job) {
  const double size = job.size();
  return size * (2.0 * job.matrix.size() + 17 * size * size);
}

// Each job goes to the rank that has least to do so far.
std::vector<int> assign(const std::vector<Orthogonalizer::Job>& jobs, int ranks) {
  std::vector<double> loads(ranks);
  std::vector<int> owners;
  for (const Orthogonalizer::Job& job : jobs) {
    const auto least = std::min_element(loads.begin(), loads.end());
    *least += cost_of(job);
    owners.push_back(static_cast<int>(least - loads.begin()));
  }
  return owners;
}

}  // namespace

SharedOrthogonalization::SharedOrthogonalization(Device& device, const Ranks& ranks,
                                                 Collectives& collectives)
    : device_(device),
      ranks_(ranks),
      collectives_(collectives),
      splitter_(std::make_unique<ProductSplitter>(device, ranks, collectives)),
      together_(*splitter_) {}

void SharedOrthogonalization::operator()(Orthogonalizer& orthogonalizer) {
  std::vector<Orthogonalizer::Job> jobs = std::exchange(orthogonalizer.jobs(), {});
  std::stable_sort(jobs.begin(), jobs.end(),
                   [](const auto& a, const auto& b) { return cost_of(a) > cost_of(b); });
  const auto ranks = static_cast<size_t>(ranks_.size());
  if (ranks <= kMostRanksToSplit && 2 * (jobs.size() % ranks) <= ranks) {
    for (; jobs.size() % ranks != 0; jobs.pop_back()) together_.jobs().push_back(jobs.back());
  }
  deal_out(jobs, orthogonalizer);
  // This comes second, as it exchanges whole rows, which may hold the other matrices too.
  together_.finish();
}

void SharedOrthogonalization::deal_out(const std::vector<Orthogonalizer::Job>& jobs,
                                       Orthogonalizer& orthogonalizer) {
  const std::vector<int> owners = assign(jobs, ranks_.size());
  for (size_t j = 0; j < jobs.size(); ++j) {
    if (owners[j] == ranks_.rank()) orthogonalizer.jobs().push_back(jobs[j]);
  }
  orthogonalizer.finish();

  while (results_.size() < jobs.size()) results_.emplace_back(device_);
  for (size_t j = 0; j < jobs.size(); ++j) {
    const View result = results_[j].resize(jobs[j].matrix.rows, jobs[j].matrix.cols);
    if (owners[j] == ranks_.rank()) device_.copy(jobs[j].matrix, result);
    collectives_.start_broadcast(extent_of(result), owners[j]);
  }
  collectives_.finish();
  for (size_t j = 0; j < jobs.size(); ++j) {
    if (owners[j] != ranks_.rank()) device_.copy(results_[j].view(), jobs[j].matrix);
  }
}

}  // namespace buna
