// Builds an ONNX graph of operator set 13, a node at a time.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/span.h"

namespace onnx {
class GraphProto;
}

namespace buna {

class OnnxGraph {
 public:
  // A tensor's name. An empty one leaves out an optional input.
  using Value = std::string;
  using Values = std::vector<Value>;
  using Ints = std::vector<int64_t>;
  using Attributes = std::map<std::string, std::variant<int64_t, Ints, const OnnxGraph*>>;
  using Metadata = std::map<std::string, std::string>;
  enum class Type { kFloat = 1, kInt64 = 7, kDouble = 11 };  // ONNX's numbers
  // Each axis has a size, or a name if its size varies.
  using Shape = std::vector<std::variant<int64_t, std::string>>;

  static constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();

  // The names of its values start with `name`, which keeps them apart from an outer graph's.
  explicit OnnxGraph(const std::string& name);
  ~OnnxGraph();

  Value input(const std::string& name, Type type, const Shape& shape);
  void output(const std::string& name, const Value& floats, const Shape& shape);

  Value floats(const Ints& shape, Span<const float> values);
  Value ints(const Ints& shape, const Ints& values);
  Value scalar(float value) { return floats({}, {&value, 1}); }
  Value list(const Ints& values) { return ints({static_cast<int64_t>(values.size())}, values); }

  Values node(const std::string& type, const Values& inputs, const Attributes& attributes,
              int outputs);
  Value op(const std::string& type, const Values& inputs, const Attributes& attributes = {}) {
    return node(type, inputs, attributes, 1).front();
  }

  // Negative positions count from the end.
  Value slice(const Value& value, int64_t axis, int64_t begin, int64_t end);
  Value concat(const Values& values, int64_t axis);
  Value reshape(const Value& value, const Ints& shape);
  // Swaps the first two of three axes.
  Value swap_axes(const Value& value);
  // A list of one number.
  Value size(const Value& value, int64_t axis);
  Value cast(const Value& value, Type type) {
    return op("Cast", {value}, {{"to", static_cast<int64_t>(type)}});
  }
  Value scale(const Value& value, float factor);

  // Writes it as a model, which leaves it empty.
  void write(const std::string& path, const Metadata& metadata);

 private:
  Value new_name(const std::string& kind);

  std::unique_ptr<onnx::GraphProto> graph_;
  int names_ = 0;
};

}  // namespace buna
