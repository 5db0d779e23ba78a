#include "classify/prepared_data.h"

#include <utility>

#include "classify/data/stored_dataset.h"

namespace buna {
namespace {

void scale_input(SequenceBatch& input, float scale) {
  for (float& value : input.value.values()) value *= scale;
  for (float& value : input.sparse.values) value *= scale;
}

class ScaledDataset final : public Dataset {
 public:
  ScaledDataset(std::unique_ptr<Dataset> data, float scale)
      : data_(std::move(data)), scale_(scale) {}

  int size() const override { return data_->size(); }
  ValueShape input_shape() const override { return data_->input_shape(); }
  TargetShape target_shape() const override { return data_->target_shape(); }
  int length(int sample) const override { return data_->length(sample); }
  void draw(Span<const int32_t> samples, std::optional<uint64_t> augmentation_seed,
            Samples& out) const override {
    data_->draw(samples, augmentation_seed, out);
    scale_input(out.input, scale_);
  }

 private:
  std::unique_ptr<Dataset> data_;
  float scale_;
};

void keep_nonzeros(SequenceBatch& input) {
  const Matrix dense = std::exchange(input.value, Matrix());
  input.sparse.cols = dense.cols();
  for (int r = 0; r < dense.rows(); ++r) {
    for (int c = 0; c < dense.cols(); ++c) {
      if (dense(r, c) != 0) input.sparse.add(c, dense(r, c));
    }
    input.sparse.end_row();
  }
}

// The zeros are dropped once, and not at each draw.
std::unique_ptr<Dataset> sparse_copy(const Dataset& data, float scale) {
  Samples all, one;
  std::vector<float> targets;
  for (int32_t sample = 0; sample < data.size(); ++sample) {
    data.draw({&sample, 1}, std::nullopt, one);
    keep_nonzeros(one.input);
    checked_count(all.input.sparse.columns.size() + one.input.sparse.columns.size());
    all.input.append(one.input, 0);
    all.labels.insert(all.labels.end(), one.labels.begin(), one.labels.end());
    targets.insert(targets.end(), one.targets.values().begin(), one.targets.values().end());
  }
  if (!targets.empty()) all.targets = Matrix(data.size(), one.targets.cols(), std::move(targets));
  scale_input(all.input, scale);
  const ValueShape shape = data.input_shape();
  return make_dataset(std::move(all), {ValueShape::Kind::kSparse, shape.dim, shape.levels},
                      data.target_shape());
}

std::string describe(const ValueShape& shape) {
  constexpr const char* kLevels[] = {"", "sequences of ", "nested sequences of "};
  return kLevels[shape.levels] +
         (shape.is_image()
              ? fmt::format("images of {}x{}x{}", shape.height, shape.width, shape.channels())
          : shape.kind == ValueShape::Kind::kIds
              ? fmt::format("ids below {}", shape.dim)
              : fmt::format("{} rows of {} numbers",
                            shape.kind == ValueShape::Kind::kDense ? "dense" : "sparse",
                            shape.dim));
}

// With a negative target the cross-entropy has no least value.
void check_probabilities(const Dataset& data) {
  Samples one;
  for (int32_t sample = 0; sample < data.size(); ++sample) {
    data.draw({&sample, 1}, std::nullopt, one);
    for (const float target : one.targets.values()) {
      if (target >= 0) continue;
      fail(
          "sample {} has the target {}, but cross-entropy needs probabilities; set the output's "
          "objective=",
          sample + 1, target);
    }
  }
}

void check_fit(const Dataset& data, const Classifier& classifier) {
  const ValueShape found = data.input_shape(), wanted = classifier.spec().input;
  const bool alike = found.kind == wanted.kind && found.dim == wanted.dim &&
                     found.levels == wanted.levels && !(found.is_image() && wanted.is_image());
  if (!alike && found != wanted) {
    fail("it has {}, but {} takes {}", describe(found), classifier.spec().origin, describe(wanted));
  }
  const TargetShape target = data.target_shape();
  const int outputs = classifier.output_dim();
  if (target.kind == TargetShape::Kind::kLabels && target.dim > outputs) {
    fail("{} has the label {}, but the network's {} outputs are numbered from 0",
         target.largest_label, target.dim - 1, outputs);
  }
  if (target.kind == TargetShape::Kind::kVectors && target.dim != outputs) {
    fail("it has {} targets for a sample, but the network has {} outputs", target.dim, outputs);
  }
  if (target.kind == TargetShape::Kind::kVectors && classifier.loss() == Loss::kCrossEntropy) {
    check_probabilities(data);
  }
}

}  // namespace

std::unique_ptr<Dataset> prepare_data(std::unique_ptr<Dataset> data, const std::string& name,
                                      const Classifier& classifier) {
  with_context(name, [&] { check_fit(*data, classifier); });
  const auto [scale, sparse] = classifier.input_options();
  if (sparse && data->input_shape().kind == ValueShape::Kind::kDense) {
    return sparse_copy(*data, scale);
  }
  return scale == 1 ? std::move(data) : std::make_unique<ScaledDataset>(std::move(data), scale);
}

}  // namespace buna
