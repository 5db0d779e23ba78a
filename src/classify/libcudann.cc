#include "classify/libcudann.h"

#include <algorithm>
#include <map>
#include <memory>

#include "classify/data/field_reader.h"
#include "io/output.h"

namespace buna {
namespace {

// By their codes.
constexpr const char* kActivations[] = {"linear", "clamped-sigmoid", "clamped-half-tanh"};
constexpr int kCodes = std::size(kActivations);

int code_of(const std::string& activation) {
  return static_cast<int>(std::find(kActivations, kActivations + kCodes, activation) -
                          kActivations);
}

template <typename T>
T next_number(FieldReader& file, std::string_view what) {
  const std::string_view field = file.next();
  if (field.empty()) file.lines().fail("expected {}, but the file ends", what);
  return file.lines().number<T>(field, what);
}

int64_t next_within(FieldReader& file, int64_t least, int64_t most, std::string_view what) {
  const auto number = next_number<int64_t>(file, what);
  if (number >= least && number <= most) return number;
  if (least == most) file.lines().fail("{} is {}, but must be {}", what, number, least);
  file.lines().fail("{} is {}, but must be from {} to {}", what, number, least, most);
}

}  // namespace

StoredClassifier read_libcudann(const std::string& path) {
  FieldReader file(path);
  std::vector<int> sizes(
      next_within(file, 2, Network::kMaxLayers, "the number of layers of a libcudann network"));
  std::vector<int> codes(sizes.size());
  for (int& size : sizes) size = next_within(file, 1, Network::kMaxDim, "a layer's size");
  codes[0] = next_number<int>(file, "an activation code");  // the input's is not used
  int64_t count = 0;
  for (size_t i = 1; i < sizes.size(); ++i) {
    codes[i] = next_within(file, 0, kCodes - 1, "an activation code");
    count += (int64_t{sizes[i - 1]} + 1) * sizes[i];
  }
  next_within(file, count, count, "the number of weights");
  std::vector<float> weights;  // grows with the file, whatever the count says
  while (static_cast<int64_t>(weights.size()) < count)
    weights.push_back(next_number<float>(file, "a weight"));
  if (const std::string_view extra = file.next(); !extra.empty()) {
    file.lines().fail("{} follows the last weight", in_quotes(extra));
  }

  std::string xconfig = "input name=input\n";
  const auto parameters = std::make_shared<std::map<std::string, Matrix>>();
  auto weight = weights.begin();
  for (size_t i = 1; i < sizes.size(); ++i) {
    const bool last = i + 1 == sizes.size();
    const std::string name = last ? "output" : fmt::format("layer{}", i);
    xconfig +=
        fmt::format("{}-layer name={} dim={} activation={}{}\n", last ? "output" : "dense", name,
                    sizes[i], kActivations[codes[i]], last ? " objective=tanh-error" : "");
    Matrix& matrix = (*parameters)[name + ".weights"] = Matrix(sizes[i - 1], sizes[i]);
    Matrix& bias = (*parameters)[name + ".bias"] = Matrix(1, sizes[i]);
    for (int unit = 0; unit < sizes[i]; ++unit) {
      for (int input = 0; input < sizes[i - 1]; ++input) matrix(input, unit) = *weight++;
      bias(0, unit) = *weight++;
    }
  }
  return {{xconfig, path, {ValueShape::Kind::kDense, sizes[0]}},
          [parameters](const std::string& name, int, int) {
            const auto found = parameters->find(name);
            return found == parameters->end() ? std::nullopt : std::optional(found->second);
          }};
}

void check_libcudann(const Classifier& classifier) {
  for (const LayerSummary& layer : classifier.layers()) {
    if ((layer.type != "dense-layer" && layer.type != "output-layer") || !layer.follows_last ||
        code_of(layer.activation) == kCodes) {
      fail(
          "libcudann has nothing like the layer {}: its layers are dense, read the layer before "
          "them, and are linear, clamped-sigmoid or clamped-half-tanh",
          layer.name);
    }
  }
  if (classifier.parameters().size() != 2 * classifier.layers().size()) {
    fail("libcudann's layers cannot share parameters");
  }
}

void write_libcudann(const std::string& path, const Classifier& classifier) {
  check_libcudann(classifier);
  std::string sizes = std::to_string(classifier.spec().input.dim), codes = "0", units;
  int64_t count = 0;
  float input_scale = classifier.input_options().scale;
  auto parameter = classifier.parameters().begin();
  for (const LayerSummary& layer : classifier.layers()) {
    const Matrix weights = download(classifier.device(), parameter++->values);
    const Matrix bias = download(classifier.device(), parameter++->values);
    sizes += fmt::format(" {}", weights.cols());
    codes += fmt::format(" {}", code_of(layer.activation));
    count += weights.view().size() + bias.cols();
    for (int unit = 0; unit < weights.cols(); ++unit) {
      for (int input = 0; input < weights.rows(); ++input) {
        units += fmt::format("{} ", input_scale * weights(input, unit));
      }
      units += fmt::format("{}\n", bias(0, unit));
    }
    input_scale = 1;
  }
  write_file(plain_path(path), fmt::format("{}\n{}\n{}\n{}\n{}", classifier.layers().size() + 1,
                                           sizes, codes, count, units));
}

}  // namespace buna
