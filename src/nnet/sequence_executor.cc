#include "nnet/sequence_executor.h"

#include <utility>

#include "base/error.h"
#include "nnet/layers/feed_forward.h"

namespace buna {

SequenceExecutor::SequenceExecutor(Device& device, Network network, Purpose purpose,
                                   bool self_repair)
    : device_(device),
      network_(std::move(network)),
      purpose_(purpose),
      parameters_(device, purpose != Purpose::kScoring, self_repair) {
  network_.validate();
  values_.emplace_back(device, network_.input_dim);
  for (Layer& layer : network_.layers) add_layer(layer);
  if (const Term* term = only_term(network_.output)) {
    output_ = &values_[term->source - Term::kNetworkInput];
  } else {
    output_layer_ = {
        "output", network_.output, std::make_shared<FeedForwardKind>(), {}, network_.output_dim()};
    add_layer(output_layer_);
    output_ = &values_.back();
  }
}

void SequenceExecutor::add_layer(Layer& layer) {
  std::vector<Sequence*> sources;
  sources.reserve(values_.size());
  for (Sequence& values : values_) sources.push_back(&values);
  layers_.push_back(layer.kind->for_sequences(
      {device_, parameters_, layer, LayerInput(device_, layer.input, sources),
       values_.emplace_back(device_, layer.dim), layers_.size()}));
}

Network SequenceExecutor::download() const {
  Network network = network_;
  download_values(network);
  return network;
}

void SequenceExecutor::download_values(Network& network) const {
  auto trained = parameters_.groups().begin(), measured = parameters_.statistics().begin();
  for (Tensor* tensor : network.tensors()) {
    tensor->values =
        buna::download(device_, (tensor->is_statistics ? measured++ : trained++)->values);
  }
}

View SequenceExecutor::begin(const ForwardPass& pass) {
  pass_ = pass;
  for (Sequence& values : values_) values.begin(pass.shape, pass.continued);
  return values_.front().values();
}

ConstView SequenceExecutor::forward() {
  for (const auto& layer : layers_) layer->forward(pass_);
  return output_->values();
}

ConstView SequenceExecutor::backward(GradientObserver* observer) {
  BUNA_ASSERT(purpose_ != Purpose::kScoring);
  for (Sequence& values : values_) {
    const bool fixed = &values == &values_.front() && purpose_ == Purpose::kTrainingWithFixedInput;
    if (&values != output_ && !fixed) device_.fill(values.make_gradient(), 0);
  }
  GradientObserver nobody;
  for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
    (*layer)->add_penalties();
    (*layer)->backward(pass_, observer ? *observer : nobody);
  }
  return values_.front().gradient();
}

}  // namespace buna
