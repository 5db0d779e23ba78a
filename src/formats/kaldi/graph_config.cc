#include "formats/kaldi/graph.h"
#include "nnet/config/initialize.h"

namespace buna::nnet3 {
namespace {

Tensor new_parameters(const Type& type, Settings& settings, SelfRepairSpec* self_repair,
                      Random& random) {
  if (type.kind == Kind::kScale) {
    return new_scales(settings, settings.require_dim("dim"), type.natural_gradient, random);
  }
  if (type.kind == Kind::kLstmNonlinearity) {
    return new_lstm_nonlinearity(settings, settings.require_dim("cell-dim"), self_repair, random);
  }
  const int inputs = settings.require_dim("input-dim");
  const int outputs = settings.require_dim("output-dim");
  return type.kind == Kind::kLinear
             ? new_linear(settings, inputs, outputs, random)
             : new_affine(settings, inputs, outputs, type.natural_gradient, random);
}

DropoutKind take_dropout(Settings& settings, int dim, bool general) {
  DropoutKind dropout;
  dropout.inverted = general;
  dropout.proportion = settings.take("dropout-proportion", dropout.proportion);
  if (general) {
    const int block_dim = settings.take("block-dim", dim);
    const int time_period = settings.take("time-period", 0);
    dropout.mask =
        general_dropout_mask(dim, block_dim, time_period, settings.take("continuous", false));
  } else if (settings.take("dropout-per-frame", false)) {
    dropout.mask = DropoutMask::kPerFrame;
  }
  return dropout;
}

// For a component with no parameters and one dimension.
void take_settings(const Type& type, Settings& settings, Component& component) {
  const std::optional<int> input_dim =
      type.kind == Kind::kNormalize ? settings.take<int>("input-dim") : std::nullopt;
  component.input_dim = component.output_dim = input_dim ? *input_dim : settings.require_dim("dim");
  if (type.kind == Kind::kNormalize) {
    component.target_rms = settings.take("target-rms", 1.0F);
    if (settings.take("add-log-stddev", false)) fail("add-log-stddev=true is not supported");
  } else if (type.kind == Kind::kBatchNorm) {
    if (settings.take("block-dim", component.input_dim) != component.input_dim)
      fail("block-dim is not supported");
    component.batch_norm.take_options(settings);
    component.test_mode = settings.take("test-mode", false);
    component.owned = {component.name, Matrix(3, component.input_dim)};
  } else if (type.kind == Kind::kTruncation) {
    component.truncation = take_truncation(settings);
    component.truncation.scale = settings.take("scale", 1.0F);
    component.truncation.recurrence_interval = settings.take("recurrence-interval", 1);
  } else if (type.kind == Kind::kDropout) {
    component.dropout = take_dropout(settings, component.input_dim, type.inverted);
  } else if (type.kind == Kind::kNoOp) {
    if (settings.take("backprop-scale", 1.0F) != 1) fail("only backprop-scale=1 is supported");
  } else {
    component.self_repair[0] = take_self_repair(settings, 0);
  }
}

Component new_component(Settings& settings, Random& random) {
  Component component;
  component.name = settings.require_name("name");
  const Type& type = type_named(settings.require<std::string>("type"));
  component.kind = type.kind;
  if (is_trainable(type.kind)) {
    component.owned = new_parameters(type, settings, component.self_repair, random);
    component.owned.name = component.name;
    component.set_dims_from_parameters();
  } else if (type.kind == Kind::kProduct) {
    component.input_dim = settings.require_dim("input-dim");
    component.output_dim = settings.require_dim("output-dim");
  } else {
    take_settings(type, settings, component);
  }
  return component;
}

}  // namespace

Graph parse_graph_config(std::string_view text, const std::string& file_name, uint64_t seed) {
  Random random(seed);
  Graph graph;
  for_each_config_line(text, file_name, [&](std::string_view kind, Settings& settings) {
    if (kind == "component") {
      graph.components.push_back(new_component(settings, random));
    } else {
      graph.nodes.push_back(parse_node(kind, settings));
    }
  });
  return graph;
}

}  // namespace buna::nnet3
