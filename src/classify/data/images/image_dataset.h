#pragma once

#include "classify/data/labels.h"
#include "matrix/image_shape.h"

namespace buna {

// An image of bytes, with its maps last.
struct Picture {
  ImageShape shape;
  const uint8_t* bytes = nullptr;
  std::shared_ptr<const void> owner;  // null if the bytes are the dataset's
};

// Images that are kept as their files hold them. Drawing one crops a square, mirrors it, scales it
// bilinearly to the wanted shape, and subtracts the mean. Without augmentation the square is the
// largest in the middle, but an image of the wanted shape is taken whole.
class ImageDataset : public Dataset {
 public:
  ValueShape input_shape() const final;
  TargetShape target_shape() const final { return target_; }
  int length(int /*sample*/) const final { return 1; }
  void draw(Span<const int32_t> samples, std::optional<uint64_t> augmentation_seed,
            Samples& out) const final;

 protected:
  // The settings' image shape, or else `first`, becomes that of all images.
  ImageDataset(DataSettings& settings, const ImageShape& first, Labels labels);

  const ImageShape& shape() const { return shape_; }
  // It has shape().maps maps.
  virtual Picture picture(int sample) const = 0;

 private:
  void render(int sample, std::optional<uint64_t> augmentation_seed, float* out) const;

  ImageShape shape_;
  std::vector<float> mean_;
  float crop_;
  bool mirror_;
  TargetShape target_;
  std::vector<int32_t> labels_;
};

}  // namespace buna
