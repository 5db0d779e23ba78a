#pragma once

#include <memory>
#include <vector>

#include "learn/orthogonalizer.h"
#include "parallel/ranks.h"

namespace buna {

// For OptimizerPeers::orthogonalize, where every rank has the same matrices: each is done by one
// rank, which gives the others its result. A few ranks do what is left over together.
class SharedOrthogonalization {
 public:
  SharedOrthogonalization(Device& device, const Ranks& ranks, Collectives& collectives);

  void operator()(Orthogonalizer& orthogonalizer);

 private:
  void deal_out(const std::vector<Orthogonalizer::Job>& jobs, Orthogonalizer& orthogonalizer);

  Device& device_;
  const Ranks& ranks_;
  Collectives& collectives_;
  std::vector<DeviceMatrix> results_;
  std::unique_ptr<Device> splitter_;
  Orthogonalizer together_;
};

}  // namespace buna
