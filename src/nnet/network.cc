#include "nnet/network.h"

#include <utility>
#include <variant>

#include "base/error.h"

namespace buna {

Network::Network(Device& device, NetworkSpec spec, Purpose purpose)
    : device_(device),
      spec_(std::move(spec)),
      purpose_(purpose),
      parameters_(device, purpose != Purpose::kScoring) {
  spec_.validate();
  const int output_dim = spec_.output_dim();
  std::vector<int> dims(spec_.layers.size());
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = spec_.dim(static_cast<int>(i));

  values_.emplace_back(device, spec_.input_dim);
  for (size_t i = 0; i < dims.size(); ++i) {
    LayerSpec& layer = spec_.layers[i];
    std::visit([&](auto& kind) { add_layer(layer.input, kind, dims[i]); }, layer.kind);
  }
  if (const Term* term = only_term(spec_.output)) {
    output_ = &values_[term->source - Term::kNetworkInput];
  } else {
    add_layer(spec_.output, output_spec_, output_dim);
    output_ = &values_.back();
  }
}

template <typename Spec>
void Network::add_layer(const InputSpec& input, Spec& spec, int dim) {
  std::vector<Sequence*> sources;
  sources.reserve(values_.size());
  for (Sequence& values : values_) sources.push_back(&values);
  layers_.push_back(make_layer({device_, parameters_, LayerInput(device_, input, sources),
                                values_.emplace_back(device_, dim), layers_.size()},
                               spec));
}

NetworkSpec Network::download() const {
  NetworkSpec spec = spec_;
  download_values(spec);
  return spec;
}

void Network::download_values(NetworkSpec& spec) const {
  auto group = parameters_.groups().begin();
  for (ComponentSpec* component : spec.components()) {
    component->values = buna::download(device_, group++->values);
  }
}

View Network::begin(const ForwardPass& pass) {
  pass_ = pass;
  for (Sequence& values : values_) values.begin(pass.shape, pass.continued);
  return values_.front().values();
}

ConstView Network::forward() {
  for (const auto& layer : layers_) layer->forward(pass_);
  return output_->values();
}

ConstView Network::backward(GradientObserver* observer) {
  BUNA_ASSERT(purpose_ != Purpose::kScoring);
  for (Sequence& values : values_) {
    const bool fixed = &values == &values_.front() && purpose_ == Purpose::kTrainingWithFixedInput;
    if (&values != output_ && !fixed) device_.fill(values.make_gradient(), 0);
  }
  for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
    (*layer)->backward(pass_, observer);
  }
  return values_.front().gradient();
}

}  // namespace buna
