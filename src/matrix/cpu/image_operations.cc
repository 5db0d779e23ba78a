#include "matrix/image_operations.h"

#include "matrix/cpu/kernels.h"

namespace buna::cpu {

std::unique_ptr<ImageOperations> make_image_operations(Context& /*context*/) {
  return std::make_unique<ImageOperations>();
}

}  // namespace buna::cpu
