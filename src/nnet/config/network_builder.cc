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
  if (total > Network::kMaxDim) {
    fail("the input dimension is {}, but must be at most {}", total, Network::kMaxDim);
  }
  return static_cast<int>(total);
}

void NetworkBuilder::add(const std::string& name, const NamedInput& input, Layer layer) {
  Source source{static_cast<int>(network_.layers.size()), false};
  layer.input = resolve(input);
  for (const auto& part : input) {
    for (const NamedTerm& term : part) {
      source.needs_input |= !term.if_defined && sources_.at(term.source).needs_input;
    }
  }
  const Layer& added = network_.layers[network_.add(std::move(layer))];
  if (!source.needs_input && network_.shape(added).is_recurrent()) {
    fail("the recurrent layer {} has no first step, since all its input is inside IfDefined",
         added.name);
  }
  sources_[name] = source;
}

Network NetworkBuilder::finish(const NamedInput& output) {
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
