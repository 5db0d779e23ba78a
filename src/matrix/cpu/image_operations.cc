#include "matrix/cpu/image_kernels.h"
#include "matrix/cpu/kernels.h"

namespace buna::cpu {
namespace {

class CpuImageOperations final : public ImageOperations {
 public:
  explicit CpuImageOperations(Context& context) : context_(context) {}

  void convolution_forward(const Convolution& op) override {
    cpu::convolution_forward(context_, op);
  }
  void convolution_backward(const Convolution& op) override {
    cpu::convolution_backward(context_, op);
  }
  void pooling_forward(const ImagePooling& op) override { cpu::pooling_forward(context_, op); }
  void pooling_backward(const ImagePooling& op) override { cpu::pooling_backward(context_, op); }
  void batch_norm_forward(const BatchNorm& op) override { cpu::batch_norm_forward(context_, op); }
  void batch_norm_backward(const BatchNorm& op) override { cpu::batch_norm_backward(context_, op); }

 private:
  Context& context_;
};

}  // namespace

std::unique_ptr<ImageOperations> make_image_operations(Context& context) {
  return std::make_unique<CpuImageOperations>(context);
}

}  // namespace buna::cpu
