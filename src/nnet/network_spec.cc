#include "nnet/network_spec.h"

#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <string_view>
#include <utility>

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

// Each kind of layer has these three functions:
//   own_dim          the dimension of its value, unless that is its input's
//   list_components  appends its trainable components, in the order that its Layer adds them
//   check_layer      throws Error if it cannot take such an input, or a setting is out of range

using ComponentList = std::vector<const ComponentSpec*>;

std::optional<int> own_dim(const FeedForwardSpec& layer) {
  return layer.affine ? std::optional(layer.affine->values.rows()) : std::nullopt;
}

void list_components(const FeedForwardSpec& layer, ComponentList& list) {
  if (layer.affine) list.push_back(&*layer.affine);
}

void check_layer(const FeedForwardSpec& layer, int input_dim) {
  if (layer.activation) check(layer.activation->self_repair);
  if (layer.target_rms) check_range("target-rms", *layer.target_rms, kFloatMin);
  if (layer.affine) check(*layer.affine, *own_dim(layer), input_dim + (layer.has_bias ? 1 : 0));
}

std::optional<int> own_dim(const LstmSpec& lstm) {
  return lstm.projection ? lstm.projection->values.rows() : lstm.cell_dim;
}

void list_components(const LstmSpec& lstm, ComponentList& list) {
  for (const ComponentSpec& gate : lstm.gates) list.push_back(&gate);
  for (const ComponentSpec& peephole : lstm.peepholes) list.push_back(&peephole);
  if (lstm.projection) list.push_back(&*lstm.projection);
}

void check_layer(const LstmSpec& lstm, int input_dim) {
  const int cells = lstm.cell_dim, dim = *own_dim(lstm);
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
}

std::optional<int> own_dim(const DropoutSpec& /*dropout*/) { return std::nullopt; }

void list_components(const DropoutSpec& /*dropout*/, ComponentList& /*list*/) {}

void check_layer(const DropoutSpec& dropout, int /*input_dim*/) {
  check_range("dropout-proportion", dropout.proportion, 0, 1);
  if (dropout.proportion == 1) fail("dropout-proportion must be less than 1");
}

std::optional<int> own_dim(const LayerSpec& layer) {
  return std::visit([](const auto& kind) { return own_dim(kind); }, layer.kind);
}

// `known` has the layers met so far, as the paths back to one can double with each layer.
int find_dim(const NetworkSpec& network, int source, std::map<int, int>& known) {
  if (source == Term::kNetworkInput) return network.input_dim;
  const LayerSpec& layer = network.layers[source];
  if (const std::optional<int> dim = own_dim(layer)) return *dim;
  const auto [entry, is_new] = known.try_emplace(source, 0);
  if (!is_new) return entry->second;
  for (const InputPart& part : layer.input) {
    entry->second += find_dim(network, part.front().source, known);
  }
  return entry->second;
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

}  // namespace

const Term* only_term(const InputSpec& input) {
  if (input.size() != 1 || input.front().size() != 1) return nullptr;
  const Term& term = input.front().front();
  return term.delay == 0 && term.scale == 1 ? &term : nullptr;
}

int NetworkSpec::dim(int source) const {
  std::map<int, int> known;
  return find_dim(*this, source, known);
}

int NetworkSpec::dim(const InputSpec& input) const {
  int total = 0;
  for (const InputPart& part : input) total += dim(part.front().source);
  return total;
}

std::vector<ComponentSpec*> NetworkSpec::components() {
  std::vector<ComponentSpec*> list;
  for (const ComponentSpec* component : std::as_const(*this).components()) {
    list.push_back(const_cast<ComponentSpec*>(component));
  }
  return list;
}

std::vector<const ComponentSpec*> NetworkSpec::components() const {
  ComponentList list;
  for (const LayerSpec& layer : layers) {
    std::visit([&](const auto& kind) { list_components(kind, list); }, layer.kind);
  }
  return list;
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
    std::visit([&](const auto& kind) { check_layer(kind, in); }, layer.kind);
    check_range("the dimension", own_dim(layer).value_or(in), 1, kMaxDim);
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
