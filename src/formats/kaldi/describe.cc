#include <cmath>

#include "formats/kaldi/graph_index.h"
#include "formats/kaldi/nnet3_file.h"

namespace buna {
namespace {

using nnet3::Component;
using nnet3::Kind;

double rms(ConstView values) {
  double sum = 0;
  for (int r = 0; r < values.rows; ++r) {
    for (int c = 0; c < values.cols; ++c) sum += double{values(r, c)} * values(r, c);
  }
  return std::sqrt(sum / values.size());
}

std::string describe_parameters(const Component& component) {
  const Tensor& spec = component.parameters();
  const ConstView values = spec.values.view();
  std::string text = fmt::format(
      ", learning-rate={:g}, learning-rate-factor={:g}, max-change={:g}, l2-regularize={:g}, "
      "natural-gradient={}",
      spec.learning_rate, spec.learning_rate_factor, spec.max_change, spec.l2_regularize,
      spec.natural_gradient && !spec.is_gradient);
  if (component.kind != Kind::kAffine)
    return text + fmt::format(", params-rms={:.4g}", rms(values));
  return text + fmt::format(", linear-params-rms={:.4g}, bias-rms={:.4g}",
                            rms(values.col_range(0, values.cols - 1)),
                            rms(values.col_range(values.cols - 1, 1)));
}

std::string describe_settings(const Component& component) {
  const Truncation& truncation = component.truncation;
  static constexpr const char* kMasks[] = {"element", "frame", "sequence"};
  switch (component.kind) {
    case Kind::kRelu:
    case Kind::kSigmoid:
    case Kind::kTanh:
      return fmt::format(", self-repair-scale={:g}", component.self_repair[0].scale);
    case Kind::kNormalize:
      return fmt::format(", target-rms={:g}", component.target_rms);
    case Kind::kBatchNorm:
      return fmt::format(", epsilon={:g}, target-rms={:g}, test-mode={}",
                         component.batch_norm.epsilon, component.batch_norm.target_rms,
                         component.test_mode);
    case Kind::kTruncation:
      return fmt::format(
          ", scale={:g}, clipping-threshold={:g}, zeroing-threshold={:g}, zeroing-interval={}",
          truncation.scale, truncation.clipping_threshold, truncation.zeroing_threshold,
          truncation.zeroing_interval);
    case Kind::kDropout:
      return fmt::format(", dropout-proportion={:g}, mask=per-{}", component.dropout.proportion,
                         kMasks[static_cast<int>(component.dropout.mask)]);
    default:
      return is_trainable(component.kind) ? describe_parameters(component) : "";
  }
}

std::string describe_graph(nnet3::Graph& graph) {
  const nnet3::GraphIndex index(graph);
  std::string text;
  for (const nnet3::Node& node : graph.nodes) {
    const Component* component = index.component(node);
    const int64_t dim = index.dim(node.input);
    text += format_node(node, component ? fmt::format(" input-dim={} output-dim={}", dim,
                                                      component->output_dim)
                                        : fmt::format(" dim={}", dim)) +
            "\n";
  }
  for (const Component& component : graph.components) {
    text += fmt::format("component name={} type={}, input-dim={}, output-dim={}{}\n",
                        component.name, type_of(component).name, component.input_dim,
                        component.output_dim, describe_settings(component));
  }
  return text;
}

}  // namespace

std::string describe_nnet3(KaldiReader& reader) {
  nnet3::Graph graph = nnet3::read_graph(reader);
  return with_context(reader.input().name(), [&] {
    const std::string lines = describe_graph(graph);
    // A network that can be recognized needs no context.
    return fmt::format("left-context: 0\nright-context: 0\nnum-parameters: {}\nmodulus: 1\n{}",
                       recognize_layers(std::move(graph)).parameter_count(), lines);
  });
}

}  // namespace buna
