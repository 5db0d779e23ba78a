#include "nnet/config/network_builder.h"

#include <utility>

#include "base/error.h"

namespace buna {

NetworkBuilder::NetworkBuilder(int input_dim) : sources_{{"input", {Term::kNetworkInput, true}}} {
  network_.input_dim = input_dim;
}

int NetworkBuilder::dim(const NamedInput& input) const {
  int64_t total = 0;
  for (const InputPart& part : resolve(input)) total += network_.dim(part.front().source);
  if (total > NetworkSpec::kMaxDim) {
    fail("the input dimension is {}, but must be at most {}", total, NetworkSpec::kMaxDim);
  }
  return static_cast<int>(total);
}

void NetworkBuilder::add(const std::string& name, const NamedInput& input, LayerSpec layer) {
  Source source{static_cast<int>(network_.layers.size()), false};
  layer.input = resolve(input);
  for (const auto& part : input) {
    for (const NamedTerm& term : part) {
      source.needs_input |= !term.if_defined && sources_.at(term.source).needs_input;
    }
  }
  if (!source.needs_input && std::holds_alternative<LstmSpec>(layer.kind)) {
    fail("the LSTM {} has no first step, since all its input is inside IfDefined", layer.name);
  }
  network_.layers.push_back(std::move(layer));
  network_.validate_layer(source.index);
  sources_[name] = source;
}

NetworkSpec NetworkBuilder::finish(const NamedInput& output) {
  network_.output = resolve(output);
  network_.validate();
  return std::move(network_);
}

InputSpec NetworkBuilder::resolve(const NamedInput& input) const {
  InputSpec resolved;
  for (const auto& part : input) {
    resolved.emplace_back();
    for (const NamedTerm& term : part) {
      if (!has(term.source)) fail("no earlier layer is named {}", term.source);
      const Source& source = sources_.at(term.source);
      if (term.delay > 0 && !source.needs_input) {
        fail("{} cannot be delayed, since all its input is inside IfDefined", term.source);
      }
      resolved.back().push_back({source.index, term.delay, term.scale});
    }
  }
  return resolved;
}

}  // namespace buna
