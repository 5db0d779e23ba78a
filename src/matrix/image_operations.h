// Device's operations on images; see operations.h for the conventions.
#pragma once

#include "matrix/operations.h"

namespace buna {

class ImageOperations {
 public:
  virtual ~ImageOperations() = default;
};

}  // namespace buna
