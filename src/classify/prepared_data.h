#pragma once

#include <memory>
#include <string>

#include "classify/classifier.h"

namespace buna {

// `data` as the network takes it: scaled, and sparse, if its input line says so. Throws Error,
// beginning with `name`, if the inputs or targets do not fit the network.
std::unique_ptr<Dataset> prepare_data(std::unique_ptr<Dataset> data, const std::string& name,
                                      const Classifier& classifier);

}  // namespace buna
