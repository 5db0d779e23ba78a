#include "nnet/network_spec.h"

#include <cmath>
#include <limits>
#include <set>
#include <string_view>

#include "base/error.h"

namespace buna {
namespace {

constexpr double kFloatMax = std::numeric_limits<float>::max();
constexpr double kFloatMin = std::numeric_limits<float>::min();
constexpr double kIntMax = std::numeric_limits<int>::max();

// NaN is in no range.
void check_range(std::string_view setting, double value, double low, double high = kFloatMax) {
  if (value >= low && value <= high) return;
  if (!std::isfinite(value)) fail("{} is {}, but must be finite", setting, value);
  if (value > high) fail("{} is {:.7g}, but must be at most {:.7g}", setting, value, high);
  if (low == kFloatMin) fail("{} is {:.7g}, but must be positive", setting, value);
  fail("{} is {:.7g}, but must be at least {:.7g}", setting, value, low);
}

void check(const NaturalGradientSpec& spec) {
  check_range("the natural-gradient rank", spec.rank_in, 1, kIntMax);
  check_range("the natural-gradient rank", spec.rank_out, 1, kIntMax);
  check_range("update-period", spec.update_period, 1, kIntMax);
  check_range("num-samples-history", spec.num_samples_history, kFloatMin);
  check_range("alpha", spec.alpha, 0);
}

void check(const ComponentSpec& component, int rows, int cols) {
  with_context("component " + component.name, [&] {
    const Matrix& values = component.values;
    if (values.rows() != rows || values.cols() != cols) {
      fail("the parameters are {} x {}, with any bias, but {} x {} are needed here", values.rows(),
           values.cols(), rows, cols);
    }
    if (!all_finite(values.view())) fail("a parameter is not finite");
    check_range("learning-rate", component.learning_rate, 0);
    check_range("learning-rate-factor", component.learning_rate_factor, 0);
    check_range("max-change", component.max_change, 0);
    check_range("l2-regularize", component.l2_regularize, 0);
    check_range("orthonormal-constraint", component.orthonormal_constraint, -kFloatMax);
    if (component.natural_gradient) check(*component.natural_gradient);
  });
}

void check(const SelfRepairSpec& spec) {
  check_range("self-repair-scale", spec.scale, 0, 1);
  check_range("the self-repair threshold", spec.lower_threshold.value_or(0), -kFloatMax);
  check_range("the self-repair threshold", spec.upper_threshold.value_or(0), -kFloatMax);
}

void check(const Truncation& spec) {
  check_range("the scale of the recurrence", spec.scale, kFloatMin);
  check_range("clipping-threshold", spec.clipping_threshold, 0);
  check_range("zeroing-threshold", spec.zeroing_threshold, 0);
  check_range("zeroing-interval", spec.zeroing_interval, 1, kIntMax);
  check_range("recurrence-interval", spec.recurrence_interval, 1, kIntMax);
}

// The functions below check a layer and return the dimension of its value.

int check_layer(const FeedForwardSpec& layer, int input_dim) {
  if (layer.activation) check(layer.activation->self_repair);
  if (layer.target_rms) check_range("target-rms", *layer.target_rms, kFloatMin);
  if (!layer.affine) return input_dim;
  const int dim = layer.affine->values.rows();
  check(*layer.affine, dim, input_dim + (layer.has_bias ? 1 : 0));
  return dim;
}

int check_layer(const LstmSpec& lstm, int input_dim) {
  const int cells = lstm.cell_dim;
  const int dim = lstm.projection ? lstm.projection->values.rows() : cells;
  check_range("cell-dim", cells, 1, NetworkSpec::kMaxDim);
  check_range("the recurrent dimension", lstm.recurrent_dim, lstm.projection ? 1 : cells, dim);
  check_range("the delay", lstm.delay, 1, NetworkSpec::kMaxDelay);
  if (lstm.gates.size() != (lstm.fast ? 1 : 4) || lstm.peepholes.size() != (lstm.fast ? 1 : 3)) {
    fail("the number of gate or peephole components does not suit this kind of LSTM");
  }
  for (const ComponentSpec& gate : lstm.gates) {
    check(gate, lstm.fast ? 4 * cells : cells, input_dim + lstm.recurrent_dim + 1);
  }
  for (const ComponentSpec& peephole : lstm.peepholes) check(peephole, lstm.fast ? 3 : 1, cells);
  if (lstm.projection) check(*lstm.projection, dim, cells + 1);
  check(lstm.cell_truncation);
  check(lstm.recurrent_truncation);
  for (const SelfRepairSpec& repair : lstm.self_repair) check(repair);
  return dim;
}

int check_layer(const DropoutSpec& dropout, int input_dim) {
  check_range("dropout-proportion", dropout.proportion, 0, 1);
  if (dropout.proportion == 1) fail("dropout-proportion must be less than 1");
  return input_dim;
}

// Returns the dimension of `input`, which may read the first `layer_count` layers.
int check_input(const NetworkSpec& network, const InputSpec& input, int layer_count) {
  int total = 0;
  for (const InputPart& part : input) {
    if (part.empty()) fail("a part of the input has no terms");
    for (const Term& term : part) {
      if (term.source < Term::kNetworkInput || term.source >= layer_count) {
        fail("the input is not from an earlier layer");
      }
      check_range("the delay", term.delay, 0, NetworkSpec::kMaxDelay);
      check_range("the scale of an input", term.scale, -kFloatMax);
      const int first = network.dim(part.front().source), dim = network.dim(term.source);
      if (dim != first) fail("the terms of a sum have dimensions {} and {}", first, dim);
    }
    total += network.dim(part.front().source);
    check_range("the input dimension", total, 1, NetworkSpec::kMaxDim);
  }
  if (input.empty()) fail("there is no input");
  return total;
}

// `Component` is const if `network` is.
template <typename Component, typename Network>
std::vector<Component*> collect_components(Network& network) {
  std::vector<Component*> found;
  for (auto& layer : network.layers) {
    if (auto* plain = std::get_if<FeedForwardSpec>(&layer.kind)) {
      if (plain->affine) found.push_back(&*plain->affine);
    } else if (auto* lstm = std::get_if<LstmSpec>(&layer.kind)) {
      for (auto& gate : lstm->gates) found.push_back(&gate);
      for (auto& peephole : lstm->peepholes) found.push_back(&peephole);
      if (lstm->projection) found.push_back(&*lstm->projection);
    }
  }
  return found;
}

}  // namespace

const Term* only_term(const InputSpec& input) {
  if (input.size() != 1 || input.front().size() != 1) return nullptr;
  const Term& term = input.front().front();
  return term.delay == 0 && term.scale == 1 ? &term : nullptr;
}

int NetworkSpec::dim(int source) const {
  if (source == Term::kNetworkInput) return input_dim;
  const LayerSpec& layer = layers[source];
  if (const auto* lstm = std::get_if<LstmSpec>(&layer.kind)) {
    return lstm->projection ? lstm->projection->values.rows() : lstm->cell_dim;
  }
  const auto* plain = std::get_if<FeedForwardSpec>(&layer.kind);
  return plain && plain->affine ? plain->affine->values.rows() : dim(layer.input);
}

int NetworkSpec::dim(const InputSpec& input) const {
  int total = 0;
  for (const InputPart& part : input) total += dim(part.front().source);
  return total;
}

std::vector<ComponentSpec*> NetworkSpec::components() {
  return collect_components<ComponentSpec>(*this);
}

std::vector<const ComponentSpec*> NetworkSpec::components() const {
  return collect_components<const ComponentSpec>(*this);
}

int64_t NetworkSpec::parameter_count() const {
  int64_t count = 0;
  for (const ComponentSpec* component : components()) count += component->values.view().size();
  return count;
}

void NetworkSpec::validate_layer(int index) const {
  const LayerSpec& layer = layers[index];
  with_context("layer " + layer.name, [&] {
    check_range("the number of layers", index + 1, 1, kMaxLayers);
    const int in = check_input(*this, layer.input, index);
    const int out = std::visit([&](auto& kind) { return check_layer(kind, in); }, layer.kind);
    check_range("the dimension", out, 1, kMaxDim);
  });
}

void NetworkSpec::validate() const {
  check_range("the input dimension", input_dim, 1, kMaxDim);
  const int layer_count = static_cast<int>(layers.size());
  for (int i = 0; i < layer_count; ++i) validate_layer(i);
  with_context("the output", [&] { check_input(*this, output, layer_count); });
  std::set<std::string_view> names;
  for (const ComponentSpec* component : components()) {
    if (!names.insert(component->name).second) fail("two components are named {}", component->name);
  }
}

}  // namespace buna
