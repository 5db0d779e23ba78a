#include "formats/packed/transfer.h"

namespace buna {

void Transfer::write(const std::string& path, const char* format, int version) {
  writer_->set_metadata("format", format);
  writer_->set_metadata("version", std::to_string(version));
  writer_->set_metadata("model", description_.dump());
  writer_->write(path);
}

void Transfer::matrix(const std::string& name, int rows, int cols, Matrix& values) {
  if (!reads()) return writer_->add(name, {rows, cols}, values.values().data());
  const SharedArray<float> stored = reader_->map<float>(name, {rows, cols});
  values = Matrix(rows, cols, {stored.begin(), stored.end()});
}

void Transfer::terms(const Path& path, InputPart& part) {
  for (size_t i = 0, size = count(path, part); i < size; ++i) {
    value(path / i / "source", part[i].source);
    value(path / i / "delay", part[i].delay);
    value(path / i / "scale", part[i].scale);
  }
}

void Transfer::input(const Path& path, InputSpec& input) {
  for (size_t i = 0, size = count(path, input); i < size; ++i) terms(path / i, input[i]);
}

void Transfer::weights(const Path& path, const std::string& prefix, PackedWeights& w) {
  constexpr int64_t kPanel = PackedWeights::kPanel, kMost = int64_t{4} * Network::kMaxDim;
  value(path / "outputs", w.outputs);
  value(path / "inputs", w.inputs);
  if (w.outputs < 1 || w.outputs > kMost || w.inputs < 0 || w.inputs > kMost) {
    fail("{} cannot be {} by {}", name_of(path), w.outputs, w.inputs);
  }
  const int64_t panels = w.panels();
  tensor(prefix + "bias", {panels, kPanel}, w.bias);
  if (!agreed(path / "int8", w.quantized())) {
    return tensor(prefix + "values", {panels, w.inputs, kPanel}, w.values);
  }
  if (w.inputs == 0) fail("{} has no weights to be int8", name_of(path));
  tensor(prefix + "levels", {panels, w.groups(), kPanel, PackedWeights::kGroup}, w.levels);
  tensor(prefix + "scales", {panels, kPanel}, w.scales);
  tensor(prefix + "level_sums", {panels, kPanel}, w.level_sums);
  tensor_if_any(prefix + "input_scales", {w.inputs}, w.input_scales);
  if (w.balanced()) tensor(prefix + "input_centers", {w.inputs}, w.input_centers);
}

void Transfer::table(const std::string& name, int cols, PackedTable& table) {
  const Path path("/" + name);
  table.cols = cols;
  value(path / "rows", table.rows);
  if (table.rows < 1) fail("the {} has no rows", name);
  if (agreed(path / "int8", table.quantized())) {
    tensor(name + ".levels", {table.rows, cols}, table.levels);
    tensor(name + ".centers", {cols}, table.centers);
    tensor(name + ".col_scales", {cols}, table.col_scales);
    tensor(name + ".row_scales", {table.rows}, table.row_scales);
  } else {
    tensor(name + ".values", {table.rows, cols}, table.values);
  }
}

std::string Transfer::name_of(const Path& path) {
  std::string name = path.to_string().substr(1);
  std::replace(name.begin(), name.end(), '/', '.');
  return name;
}

}  // namespace buna
