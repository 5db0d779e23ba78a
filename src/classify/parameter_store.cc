#include "classify/parameter_store.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/random.h"
#include "io/fields.h"

namespace buna {
namespace {

// Uniform within `range` of the mean, or else Gaussian.
struct Distribution {
  double mean = 0, range = 0, deviation = 0;

  Matrix draw(int rows, int cols, uint64_t seed) const {
    Matrix matrix(rows, cols, static_cast<float>(mean));
    if (range == 0 && deviation == 0) return matrix;
    Random random(seed);
    for (float& value : matrix.values()) {
      value += static_cast<float>(deviation > 0 ? deviation * random.gaussian()
                                                : range * (2 * random.uniform() - 1));
    }
    return matrix;
  }
};

}  // namespace

class ParameterStore::Context final : public LayerContext {
 public:
  Context(ParameterStore& store, const LayerLine& line) : store_(store), line_(line) {}

  bool learns() const { return learns_; }

  Device& device() const override { return store_.device_; }
  const std::string& type() const override { return line_.type; }
  const std::string& name() const override { return line_.name; }
  Settings& settings() override { return line_.settings; }
  const ValueShape& input() const override { return line_.input; }
  int64_t most_parameters() const override { return line_.most_parameters; }
  uint64_t seed() const override { return mix(store_.seed_, store_.parameters_.size()); }

  Weights add_weights(const std::string& role, int rows, int cols, int fan_in,
                      int fan_out) override {
    return add_trained(role, rows, cols, weight_distribution(fan_in, fan_out), {cols});
  }

  Weights add_bias(int cols) override {
    return add_trained("bias", 1, cols, {settings().take("bias-mean", 0.F), size("bias-range")});
  }

  Weights add_constant(const std::string& role, int rows, int cols, float value) override {
    return add_trained(role, rows, cols, {value});
  }

  Table& add_table(const std::string& role, int rows, int cols) override {
    refuse_sharing();
    const float factor = rate_factor();
    ClassifierParameter& parameter = add(role, rows, cols, weight_distribution(rows, cols), factor);
    parameter.row_sparse = true;
    parameter.table = &store_.tables_.emplace_back(device(), parameter.values);
    return *parameter.table;
  }

  View add_state(const std::string& role, int rows, int cols, float value) override {
    ClassifierParameter& parameter = add(role, rows, cols, {value}, 0);
    parameter.is_state = true;
    return parameter.values;
  }

  SequenceExecutor& add_network(Network spec) override {
    refuse_sharing();
    for (Tensor* component : spec.tensors()) {
      Matrix& values = component->values;
      auto stored = stored_values(component->name, values.rows(), values.cols());
      if (stored) values = std::move(*stored);
    }
    SequenceExecutor& network = store_.networks_.emplace_back(
        device(), std::move(spec), store_.trains_ ? Purpose::kTraining : Purpose::kScoring,
        /*self_repair=*/false);
    for (const ParameterGroup& group : network.parameters().groups()) {
      ClassifierParameter& parameter =
          enter(group.settings->name, group.values, group.settings->learning_rate_factor);
      parameter.gradient = group.gradient;
      parameter.blocks = group.input_dims;
      parameter.l2 = 2 * group.settings->l2_regularize;
    }
    for (const ParameterGroup& measured : network.parameters().statistics()) {
      enter(measured.settings->name, measured.values, 0).is_state = true;
    }
    return network;
  }

 private:
  // An option that is not negative. It may be asked for again.
  std::optional<float> option(const std::string& key) {
    const auto [place, first_time] = options_.try_emplace(key);
    std::optional<float>& value = place->second;
    if (first_time) value = settings().take<float>(key);
    if (value && *value < 0) fail("{} cannot be negative", key);
    return value;
  }
  float size(const std::string& key) { return option(key).value_or(0); }
  float rate_factor() { return option("learning-rate-factor").value_or(1); }

  Distribution weight_distribution(double fan_in, double fan_out) {
    if (const auto deviation = option("param-stddev")) return {0, 0, *deviation};
    if (const auto range = option("param-range")) return {0, *range};
    return {0, option("init-scale").value_or(1) * std::sqrt(6 / (fan_in + fan_out))};
  }

  const std::string& shared_layer() {
    if (!shared_layer_) shared_layer_ = settings().take<std::string>("share-with", "");
    return *shared_layer_;
  }
  void refuse_sharing() {
    if (!shared_layer().empty()) fail("a {} cannot share its parameters", type());
  }

  std::optional<Matrix> stored_values(const std::string& name, int rows, int cols) const {
    if (!store_.source_) return std::nullopt;
    std::optional<Matrix> values = store_.source_(name, rows, cols);
    if (!values) return values;
    if (values->rows() != rows || values->cols() != cols) {
      fail("{} is {} x {}, but the values given for it are {} x {}", name, rows, cols,
           values->rows(), values->cols());
    }
    if (!all_finite(values->view())) fail("the values given for {} are not all finite", name);
    return values;
  }

  const ClassifierParameter* find(const std::string& name) const {
    const auto& all = store_.parameters_;
    const auto found = std::find_if(all.begin(), all.end(),
                                    [&](const auto& parameter) { return parameter.name == name; });
    return found == all.end() ? nullptr : &*found;
  }

  ClassifierParameter& enter(const std::string& name, View values, float factor) {
    if (find(name)) fail("an earlier layer has a parameter named {} too", name);
    ClassifierParameter& parameter = store_.parameters_.emplace_back();
    parameter.name = name;
    parameter.values = values;
    parameter.rate_factor = factor;
    learns_ |= factor != 0;
    return parameter;
  }

  ClassifierParameter& add(const std::string& role, int rows, int cols,
                           const Distribution& distribution, float factor) {
    const std::string full_name = name() + "." + role;
    std::optional<Matrix> values = stored_values(full_name, rows, cols);
    if (!values) values = distribution.draw(rows, cols, seed());
    return enter(full_name, store_.memory_.emplace_back(device(), values->view()).view(), factor);
  }

  Weights add_trained(const std::string& role, int rows, int cols, const Distribution& distribution,
                      std::vector<int> blocks = {}) {
    const auto new_gradient = [&] {
      return store_.trains_ ? store_.memory_.emplace_back(device(), rows, cols).view() : View();
    };
    if (shared_layer().empty()) {
      ClassifierParameter& parameter = add(role, rows, cols, distribution, rate_factor());
      parameter.gradient = new_gradient();
      parameter.blocks = std::move(blocks);
      return {parameter.values, parameter.gradient};
    }
    const ClassifierParameter* owner = find(shared_layer() + "." + role);
    if (!owner || owner->table || owner->values.rows != rows || owner->values.cols != cols) {
      fail("share-with={} names no earlier layer whose {} are {} x {}", in_quotes(shared_layer()),
           role, rows, cols);
    }
    learns_ |= owner->rate_factor != 0;
    store_.shared_.push_back({new_gradient(), owner->gradient});
    return {owner->values, store_.shared_.back().own};
  }

  ParameterStore& store_;
  const LayerLine& line_;
  std::map<std::string, std::optional<float>> options_;
  std::optional<std::string> shared_layer_;
  bool learns_ = false;
};

ParameterStore::Made ParameterStore::make_layer(const LayerLine& line) {
  const LayerType type = find_layer_type(line.type);
  if (line.input.kind != ValueShape::Kind::kDense && !type.takes_sparse_input) {
    fail("a {} needs dense input; put an embedding-layer first", line.type);
  }
  Context context(*this, line);
  std::unique_ptr<ClassifierLayer> layer = type.make(context);
  return {std::move(layer), context.learns()};
}

void ParameterStore::sum_shared_gradients() {
  for (const auto& [own, total] : shared_) device_.combine(own, nullptr, 1, 1, total);
}

}  // namespace buna
