#include "matrix/classifier_operations.h"

#include "matrix/cpu/kernels.h"

namespace buna::cpu {

std::unique_ptr<ClassifierOperations> make_classifier_operations(Context& /*context*/) {
  return std::make_unique<ClassifierOperations>();
}

}  // namespace buna::cpu
