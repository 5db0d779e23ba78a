#include "cudamatrix/cuda/back_end.h"
#include "matrix/image_operations.h"

namespace buna::gpu {

ImageOperations& BackEnd::image_operations() {
  if (!image_operations_) image_operations_ = std::make_shared<ImageOperations>();
  return *image_operations_;
}

}  // namespace buna::gpu
