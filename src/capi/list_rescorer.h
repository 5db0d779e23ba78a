#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "capi/shared_model.h"
#include "rescore/lists/calibration.h"
#include "rescore/setup.h"

namespace buna {

struct RescoredLists {
  std::vector<HypothesisList> lists;
  Calibration calibration;
  std::shared_ptr<const ModelSet> models;
  bool costs = false;
};

// rnnlm-rescore's work on lists in memory, from any thread. It keeps the last call's models open.
class ListRescorer {
 public:
  // `flags` are the program's, for its models and weights, and --scores.
  RescoredLists rescore(const SharedModel& model, std::vector<HypothesisList> lists,
                        const std::vector<std::string>& flags) const;

 private:
  std::shared_ptr<const ModelSet> models_for(const SharedModel& model,
                                             const RescoringSetup& setup) const;

  mutable std::mutex mutex_;
  mutable std::vector<std::string> opened_as_;
  mutable std::shared_ptr<const ModelSet> models_;
};

}  // namespace buna
