#include "classify/classifier_file.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "classify/libcudann.h"
#include "io/fields.h"
#include "io/input.h"
#include "io/safetensors.h"

namespace buna {
namespace {

constexpr const char* kFormat = "buna-classifier";
constexpr int kVersion = 1;
constexpr const char* kPrefix = "parameters.";
constexpr const char* kKindNames[] = {"dense", "sparse", "ids"};

// Calls visit(key, field) on each of the shape's numbers.
template <typename Shape, typename Visit>
void for_numbers(Shape& shape, const Visit& visit) {
  visit("input.dim", shape.dim);
  visit("input.levels", shape.levels);
  visit("input.height", shape.height);
  visit("input.width", shape.width);
}

int read_count(const SafetensorsReader& file, const std::string& key) {
  const int count = parse_number<int>(file.metadata(key)).value_or(-1);
  if (count < 0) fail("{} is {}, which is not a count", key, in_quotes(file.metadata(key)));
  return count;
}

int64_t count_values(const SafetensorsReader& file) {
  int64_t count = 0;
  for (const std::string& name : file.names()) count += file.info(name).size();
  return count;
}

ValueShape read_shape(const SafetensorsReader& file) {
  ValueShape shape;
  for_numbers(shape, [&](const char* key, int& field) { field = read_count(file, key); });
  const auto* kind =
      std::find(std::begin(kKindNames), std::end(kKindNames), file.metadata("input.kind"));
  const int64_t pixels = int64_t{shape.height} * shape.width;
  if (kind == std::end(kKindNames) || shape.dim == 0 || shape.levels > 2 ||
      (shape.is_image() && (pixels == 0 || shape.dim % pixels != 0))) {
    fail("the input's shape is not valid");
  }
  if (file.metadata().count("data.input-dim") != 0 &&
      read_count(file, "data.input-dim") != shape.dim) {
    fail("data.input-dim contradicts the input's shape");
  }
  shape.kind = static_cast<ValueShape::Kind>(kind - kKindNames);
  return shape;
}

// A safetensors file begins with a length of eight bytes, whose last are zeros.
bool is_text(const std::string& path) {
  Input input(plain_path(path));
  return input.look_ahead(8).substr(0, 8).find('\0') == std::string_view::npos;
}

}  // namespace

StoredClassifier read_classifier(const std::string& path, DataSettings& data,
                                 const Options& options) {
  if (is_text(path)) {
    if (data.format.empty()) data.format = "fann";
    return read_libcudann(path);
  }
  const auto file = std::make_shared<SafetensorsReader>(path);
  file->version(kFormat, kVersion, "a model of nnet-train");
  file->verify();
  const auto parameters = [file](const std::string& name, int, int) -> std::optional<Matrix> {
    if (!file->has(kPrefix + name)) return std::nullopt;
    const TensorShape& shape = file->info(kPrefix + name).shape;
    if (shape.size() != 2 || std::max(shape[0], shape[1]) > INT32_MAX) {
      fail("the stored {} is not a matrix", name);
    }
    return Matrix(static_cast<int>(shape[0]), static_cast<int>(shape[1]),
                  file->read<float>(kPrefix + name));
  };
  return with_context(path, [&] {
    data.load(*file, options);
    return StoredClassifier{
        {file->metadata("xconfig"), path, read_shape(*file), count_values(*file)},
        parameters,
        read_count(*file, "epochs")};
  });
}

void write_classifier(const std::string& path, const Classifier& classifier,
                      const DataSettings& data, int epochs) {
  const ClassifierSpec& spec = classifier.spec();
  SafetensorsWriter file;
  file.set_metadata("format", kFormat);
  file.set_metadata("version", std::to_string(kVersion));
  file.set_metadata("xconfig", spec.xconfig);
  file.set_metadata("epochs", std::to_string(epochs));
  file.set_metadata("input.kind", kKindNames[static_cast<int>(spec.input.kind)]);
  for_numbers(spec.input,
              [&](const char* key, int field) { file.set_metadata(key, std::to_string(field)); });
  data.save(file);
  for (const ClassifierParameter& parameter : classifier.parameters()) {
    const View values = parameter.values;
    file.add_deferred<float>(
        kPrefix + parameter.name, {values.rows, values.cols}, [&, values](float* room) {
          const View host{room, values.rows, values.cols, values.cols};
          classifier.device().download(host, values);
          if (!all_finite(host))
            fail("{} is no longer finite; lower --learning-rate", parameter.name);
        });
  }
  file.write(path);
}

ParameterSource requiring_all(ParameterSource source) {
  return [source = std::move(source)](const std::string& name, int rows, int cols) {
    std::optional<Matrix> values = source(name, rows, cols);
    if (!values) fail("no values are stored for {}", name);
    return values;
  };
}

}  // namespace buna
