#include "classify/data/images/image_dataset.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "classify/data/images/image_settings.h"

namespace buna {
namespace {

struct Region {
  int top, left, height, width;
};

// The two source pixels on either side of an output pixel's centre, along one axis.
struct Neighbours {
  Neighbours(int index, int count, int source_first, int source_count) {
    const float centre = (index + 0.5F) * source_count / count - 0.5F;
    const float place = std::clamp<float>(centre, 0, source_count - 1);
    const int whole = static_cast<int>(place);
    before = source_first + whole;
    after = source_first + std::min(whole + 1, source_count - 1);
    share_of_after = place - whole;
  }
  float blend(float at_before, float at_after) const {
    return at_before + share_of_after * (at_after - at_before);
  }

  int before, after;
  float share_of_after;
};

void scale(const Picture& picture, const Region& region, bool mirrored, const ImageShape& shape,
           float* out) {
  for (int y = 0; y < shape.height; ++y) {
    const Neighbours rows(y, shape.height, region.top, region.height);
    const uint8_t* above = picture.bytes + picture.shape.index(rows.before, 0);
    const uint8_t* below = picture.bytes + picture.shape.index(rows.after, 0);
    for (int x = 0; x < shape.width; ++x) {
      const Neighbours cols(mirrored ? shape.width - 1 - x : x, shape.width, region.left,
                            region.width);
      for (int map = 0; map < shape.maps; ++map) {
        const int left = cols.before * shape.maps + map, right = cols.after * shape.maps + map;
        *out++ = rows.blend(cols.blend(above[left], above[right]),
                            cols.blend(below[left], below[right]));
      }
    }
  }
}

void to_floats(const uint8_t* bytes, int count, float* out) {
#pragma omp simd
  for (int i = 0; i < count; ++i) out[i] = bytes[i];
}

}  // namespace

ImageDataset::ImageDataset(DataSettings& settings, const ImageShape& first, Labels labels)
    : shape_(given_image_shape(settings).value_or(first)),
      crop_(settings.crop),
      mirror_(settings.mirror),
      target_(labels.shape()),
      labels_(std::move(labels.values())) {
  settle_image_shape(settings, shape_);
  mean_ = settings.mean;
}

ValueShape ImageDataset::input_shape() const {
  return {ValueShape::Kind::kDense, shape_.size(), 0, shape_.height, shape_.width};
}

void ImageDataset::render(int sample, std::optional<uint64_t> augmentation_seed, float* out) const {
  const Picture source = picture(sample);
  const int height = source.shape.height, width = source.shape.width;
  int side = std::min(height, width);
  Region region{(height - side) / 2, (width - side) / 2, side, side};
  if (source.shape == shape_) region = {0, 0, height, width};
  Random random(mix(augmentation_seed.value_or(0), sample));
  if (augmentation_seed && crop_ < 1) {
    side = std::max<int>(std::lround((crop_ + (1 - crop_) * random.uniform()) * side), 1);
    region = {static_cast<int>(random.below(height - side + 1)),
              static_cast<int>(random.below(width - side + 1)), side, side};
  }
  const bool mirrored = augmentation_seed && mirror_ && random.below(2) == 1;
  if (source.shape == shape_ && region.height == height && region.width == width && !mirrored) {
    to_floats(source.bytes, shape_.size(), out);
  } else {
    scale(source, region, mirrored, shape_, out);
  }
  for (size_t i = 0; i < mean_.size(); ++i) out[i] -= mean_[i];
}

void ImageDataset::draw(Span<const int32_t> samples, std::optional<uint64_t> augmentation_seed,
                        Samples& out) const {
  // Taken out first, so that the memory is not zeroed again.
  std::vector<float> values = std::move(out.input.value.values());
  values.resize(samples.size() * shape_.size());
  out.input.value = {};
  out.input.clear();
  out.input.value = Matrix(static_cast<int>(samples.size()), shape_.size(), std::move(values));
  out.labels.clear();
  out.targets = {};
  for (int i = 0; i < out.input.value.rows(); ++i) {
    render(samples[i], augmentation_seed, out.input.value.row(i));
    if (!labels_.empty()) out.labels.push_back(labels_[samples[i]]);
  }
}

}  // namespace buna
