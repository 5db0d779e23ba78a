// What a run says of itself, in training.json and report.html.
#pragma once

#include "fit/fit_data.h"
#include "fit/records/report.h"
#include "formats/training_record.h"

namespace buna {

TrainingRecord record_of(const FitOptions& options, const FitData& data);
RunFacts facts_of(const FitOptions& options, const FitData& data, const Network& network,
                  const Device& device);

}  // namespace buna
