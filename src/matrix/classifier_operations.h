// Device's operations on ragged sequences, losses and labels; see operations.h for the conventions.
#pragma once

#include "matrix/operations.h"

namespace buna {

class ClassifierOperations {
 public:
  virtual ~ClassifierOperations() = default;
};

}  // namespace buna
