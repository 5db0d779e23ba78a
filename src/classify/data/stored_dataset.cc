#include "classify/data/stored_dataset.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "classify/data/images/image_settings.h"

namespace buna {
namespace {

class StoredDataset final : public Dataset {
 public:
  StoredDataset(Samples samples, const ValueShape& input, TargetShape target)
      : all_(std::move(samples)), input_(input), target_(std::move(target)) {}

  int size() const override { return all_.input.samples(); }
  ValueShape input_shape() const override { return input_; }
  TargetShape target_shape() const override { return target_; }
  int length(int sample) const override {
    const std::vector<int32_t>& starts = all_.input.layout.starts;
    return starts.empty() ? 1 : starts[sample + 1] - starts[sample];
  }

  void draw(Span<const int32_t> samples, std::optional<uint64_t> /*augmentation_seed*/,
            Samples& out) const override {
    out.input.clear();
    out.labels.clear();
    std::vector<float> targets = std::move(out.targets.values());
    targets.clear();
    const int cols = all_.targets.cols();
    for (size_t i = 0; i < samples.size(); ++i) {
      if (i + 4 < samples.size()) prefetch(samples[i + 2], samples[i + 4]);
      const int32_t sample = samples[i];
      out.input.append(all_.input, sample);
      if (!all_.labels.empty()) out.labels.push_back(all_.labels[sample]);
      targets.insert(targets.end(), all_.targets.row(sample), all_.targets.row(sample + 1));
    }
    out.targets =
        Matrix(cols == 0 ? 0 : static_cast<int>(samples.size()), cols, std::move(targets));
  }

 private:
  // Shuffled sparse rows are too short for the processor's own prefetching. Asks for the entries of
  // one, and for the place of a later one. GCC drops a call that only prefetches, unless inlined.
  [[gnu::always_inline]] void prefetch(int32_t soon, int32_t later) const {
    const SparseMatrix& rows = all_.input.sparse;
    if (rows.rows() == 0 || input_.levels > 0) return;
    __builtin_prefetch(&rows.offsets[later]);
    for (int64_t e = rows.offsets[soon]; e < rows.offsets[soon + 1]; e += 16) {
      __builtin_prefetch(&rows.columns[e]);
      __builtin_prefetch(&rows.values[e]);
    }
  }

  Samples all_;
  ValueShape input_;
  TargetShape target_;
};

void interleave_maps(Matrix& images, const ImageShape& shape, const std::vector<float>& mean) {
  std::vector<float> planar(shape.size());
  for (int r = 0; r < images.rows(); ++r) {
    std::copy_n(images.row(r), shape.size(), planar.begin());
    for (int pixel = 0, c = 0; pixel < shape.pixels(); ++pixel) {
      for (int map = 0; map < shape.maps; ++map, ++c) {
        images(r, c) = planar[map * shape.pixels() + pixel] - (mean.empty() ? 0 : mean[c]);
      }
    }
  }
}

}  // namespace

std::unique_ptr<Dataset> make_dataset(Samples samples, const ValueShape& input,
                                      TargetShape target) {
  return std::make_unique<StoredDataset>(std::move(samples), input, std::move(target));
}

std::unique_ptr<Dataset> make_dense_dataset(Samples samples, TargetShape target,
                                            DataSettings& settings) {
  Matrix& rows = samples.input.value;
  ValueShape input{ValueShape::Kind::kDense, rows.cols(), samples.input.layout.levels()};
  const std::optional<ImageShape> image = given_image_shape(settings);
  if (!image && !settings.mean_file.empty()) fail("--mean-file needs --image-shape");
  if (image && !rows.empty()) {
    check_image_size(settings, input.dim);
    settle_image_shape(settings, *image);
    interleave_maps(rows, *image, settings.mean);
    input.height = image->height;
    input.width = image->width;
  }
  return make_dataset(std::move(samples), input, std::move(target));
}

}  // namespace buna
