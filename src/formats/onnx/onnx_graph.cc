#include "formats/onnx/onnx_graph.h"

#include <onnx.pb.h>

#include "base/error.h"
#include "base/log.h"
#include "io/output.h"

namespace buna {
namespace {

using Value = OnnxGraph::Value;

constexpr int kOperatorSet = 13;
constexpr int kIrVersion = 7;  // the first that has this operator set
constexpr size_t kLargestMessage = std::numeric_limits<int32_t>::max();

void describe(onnx::ValueInfoProto& port, const std::string& name, OnnxGraph::Type type,
              const OnnxGraph::Shape& shape) {
  port.set_name(name);
  onnx::TypeProto::Tensor& tensor = *port.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int32_t>(type));
  for (const auto& axis : shape) {
    auto& dim = *tensor.mutable_shape()->add_dim();
    if (const auto* size = std::get_if<int64_t>(&axis)) {
      dim.set_dim_value(*size);
    } else {
      dim.set_dim_param(std::get<std::string>(axis));
    }
  }
}

template <typename T>
Value add_constant(onnx::GraphProto& graph, const Value& name, onnx::TensorProto::DataType type,
                   const OnnxGraph::Ints& shape, Span<const T> values) {
  onnx::TensorProto& tensor = *graph.add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(type);
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  tensor.set_raw_data(values.data(), values.size() * sizeof(T));
  return name;
}

}  // namespace

OnnxGraph::OnnxGraph(const std::string& name) : graph_(std::make_unique<onnx::GraphProto>()) {
  graph_->set_name(name);
}

OnnxGraph::~OnnxGraph() = default;

Value OnnxGraph::new_name(const std::string& kind) {
  return fmt::format("{}_{}_{}", graph_->name(), kind, names_++);
}

Value OnnxGraph::input(const std::string& name, Type type, const Shape& shape) {
  describe(*graph_->add_input(), name, type, shape);
  return name;
}

void OnnxGraph::output(const std::string& name, const Value& floats, const Shape& shape) {
  op("Identity", {floats});
  graph_->mutable_node()->rbegin()->set_output(0, name);
  describe(*graph_->add_output(), name, Type::kFloat, shape);
}

Value OnnxGraph::floats(const Ints& shape, Span<const float> values) {
  return add_constant(*graph_, new_name("floats"), onnx::TensorProto::FLOAT, shape, values);
}

Value OnnxGraph::ints(const Ints& shape, const Ints& values) {
  return add_constant<int64_t>(*graph_, new_name("ints"), onnx::TensorProto::INT64, shape, values);
}

OnnxGraph::Values OnnxGraph::node(const std::string& type, const Values& inputs,
                                  const Attributes& attributes, int outputs) {
  onnx::NodeProto& node = *graph_->add_node();
  node.set_op_type(type);
  for (const Value& input : inputs) node.add_input(input);
  for (int i = 0; i < outputs; ++i) node.add_output(new_name(type));
  node.set_name(node.output(0));
  for (const auto& [name, setting] : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    if (const auto* number = std::get_if<int64_t>(&setting)) {
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(*number);
    } else if (const auto* numbers = std::get_if<Ints>(&setting)) {
      attribute.set_type(onnx::AttributeProto::INTS);
      attribute.mutable_ints()->Add(numbers->begin(), numbers->end());
    } else {
      attribute.set_type(onnx::AttributeProto::GRAPH);
      *attribute.mutable_g() = *std::get<const OnnxGraph*>(setting)->graph_;
    }
  }
  return {node.output().begin(), node.output().end()};
}

Value OnnxGraph::slice(const Value& value, int64_t axis, int64_t begin, int64_t end) {
  return op("Slice", {value, list({begin}), list({end}), list({axis})});
}

Value OnnxGraph::concat(const Values& values, int64_t axis) {
  return values.size() == 1 ? values.front() : op("Concat", values, {{"axis", axis}});
}

Value OnnxGraph::reshape(const Value& value, const Ints& shape) {
  return op("Reshape", {value, list(shape)});
}

Value OnnxGraph::swap_axes(const Value& value) {
  return op("Transpose", {value}, {{"perm", Ints{1, 0, 2}}});
}

Value OnnxGraph::size(const Value& value, int64_t axis) {
  return slice(op("Shape", {value}), 0, axis, axis + 1);
}

Value OnnxGraph::scale(const Value& value, float factor) {
  return factor == 1 ? value : op("Mul", {value, scalar(factor)});
}

void OnnxGraph::write(const std::string& path, const Metadata& metadata) {
  onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.add_opset_import()->set_version(kOperatorSet);
  model.set_producer_name("buna");
  model.set_producer_version(version());
  for (const auto& [key, value] : metadata) {
    onnx::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  graph_->Swap(model.mutable_graph());
  if (model.ByteSizeLong() > kLargestMessage) {
    fail("{} would take {} bytes, and an ONNX file holds at most 2 GiB; use a smaller vocabulary",
         path, model.ByteSizeLong());
  }
  write_file(plain_path(path), model.SerializeAsString());
}

}  // namespace buna
