#include "cudamatrix/cuda/back_end.h"
#include "matrix/classifier_operations.h"

namespace buna::gpu {

ClassifierOperations& BackEnd::classifier_operations() {
  if (!classifier_operations_) classifier_operations_ = std::make_shared<ClassifierOperations>();
  return *classifier_operations_;
}

}  // namespace buna::gpu
