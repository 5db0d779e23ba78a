#include "classify/classifier.h"

#include <algorithm>
#include <utility>

#include "classify/layers/layer_makers.h"
#include "io/fields.h"

namespace buna {

Classifier::Classifier(Device& device, ClassifierSpec spec, Purpose purpose, uint64_t seed,
                       ParameterSource source)
    : device_(device),
      spec_(std::move(spec)),
      store_(device, purpose == Purpose::kTraining, seed, std::move(source)),
      labels_(device),
      targets_(device) {
  for_each_config_line(spec_.xconfig, spec_.origin, [&](std::string_view type, Settings& settings) {
    add_line(std::string(type), settings);
  });
  if (!has_output_) fail("{}: there is no output-layer", spec_.origin);
  for (size_t i = 0; i + 1 < names_.size(); ++i) {
    if (!named_.at(names_[i]).read) fail("{}: no layer reads {}", spec_.origin, names_[i]);
  }
}

void Classifier::add_line(const std::string& type, Settings& settings) {
  if (names_.empty() != (type == "input")) fail("`input name=input` must come first, and once");
  if (has_output_) fail("the output must be the last line");
  const std::string name = settings.require_name("name");
  if (named_.count(name) != 0) fail("an earlier layer is named {} too", name);
  if (type == "input") {
    add_input(settings);
  } else {
    add_layer(type, name, settings);
  }
  if (type == "output-layer" || type == "output") set_loss(settings);
  names_.push_back(name);
  named_[name] = {&values_.back()};
}

void Classifier::add_input(Settings& settings) {
  ValueShape shape = spec_.input;
  if (const int dim = settings.take("dim", shape.dim); dim != shape.dim) {
    fail("dim is {}, but the data has {}; it may be left out", dim, shape.dim);
  }
  if (shape.kind != ValueShape::Kind::kIds) {
    input_options_ = {settings.take("scale", 1.F), settings.take("sparse", false)};
  }
  if (input_options_.sparse) shape = {ValueShape::Kind::kSparse, shape.dim, shape.levels};
  values_.emplace_back(device_, shape, false);
}

void Classifier::add_layer(const std::string& type, const std::string& name, Settings& settings) {
  const NamedInput descriptor = parse_descriptor(settings.take("input", names_.back()), names_);
  const bool only_copies = type == "no-op-component" || type == "dropout-layer" || type == "output";
  Value* input = join(descriptor, only_copies);
  if (!only_copies) {
    auto [layer, learns] =
        store_.make_layer({type, name, settings, input->shape(), spec_.most_parameters});
    add_step(std::move(layer), input, learns);
  }

  Value* value = &values_.back();
  const std::string activation = settings.take<std::string>("activation", "linear");
  if (activation != "linear") {
    steps_.push_back({make_activation(device_, value->shape(), activation), value, value});
  }
  if (type == "dropout-layer") settings.add_defaults(Settings("dropout-proportion=0.5"));
  if (const float proportion = settings.take_proportion("dropout-proportion"); proportion > 0) {
    add_step(make_dropout(device_, value->shape(), proportion, steps_.size()), value, false);
  }
  summaries_.push_back({type, name, activation, descriptor == plain_input(names_.back())});
}

void Classifier::add_step(std::unique_ptr<ClassifierLayer> layer, Value* input, bool learns) {
  values_.emplace_back(device_, layer->output_shape(), learns || input->needs_gradient());
  steps_.push_back({std::move(layer), input, &values_.back()});
}

Value* Classifier::join(const NamedInput& input, bool copy) {
  std::vector<Value*> sources;
  bool needs_gradient = false;
  for (const std::vector<NamedTerm>& sum : input) {
    for (const NamedTerm& term : sum) {
      const auto source = named_.find(term.source);
      if (source == named_.end()) fail("no earlier layer is named {}", term.source);
      source->second.read = true;
      sources.push_back(source->second.value);
      needs_gradient |= sources.back()->needs_gradient();
    }
  }
  if (!copy && input == plain_input(input[0][0].source)) return sources.front();
  add_step(make_join(device_, input, sources), sources.front(), needs_gradient);
  return &values_.back();
}

void Classifier::set_loss(Settings& settings) {
  static const std::map<std::string, Loss> kLosses = {{"cross-entropy", Loss::kCrossEntropy},
                                                      {"squared-error", Loss::kSquaredError},
                                                      {"linear-error", Loss::kLinearError},
                                                      {"tanh-error", Loss::kTanhError}};
  loss_.loss = kLosses.at(settings.take_choice(
      "objective", {"cross-entropy", "squared-error", "linear-error", "tanh-error"}));
  const bool spanned = loss_.loss == Loss::kLinearError || loss_.loss == Loss::kTanhError;
  if (spanned && ends_with(summaries_.back().activation, "tanh")) loss_.span = 2;
  if (loss_.loss == Loss::kCrossEntropy && output_dim() < 2) {
    fail("cross-entropy needs an output for each class; for one number, set objective=");
  }
  if (values_.back().shape().levels > 0) {
    fail("the output must have one row for a sample; pool the sequences first");
  }
  has_output_ = true;
}

bool Classifier::pads() const {
  return std::any_of(steps_.begin(), steps_.end(),
                     [](const Step& step) { return step.layer->pads(); });
}

ConstView Classifier::forward(const ClassifierPass& pass) {
  Value& input = values_.front();
  input.layout = pass.batch.layout;
  if (input.shape().kind == ValueShape::Kind::kDense) {
    const View rows = input.begin(pass.batch.rows());
    if (!rows.empty()) device_.upload(rows, pass.batch.value.view());
  }
  for (const Step& step : steps_) {
    step.output->layout = step.input->layout;
    step.layer->forward(pass, *step.input, *step.output);
  }
  return values_.back().values();
}

void Classifier::judge(const Samples& samples, int top_k, LossSums* sums, bool with_gradient) {
  labels_.upload(samples.labels);
  if (samples.labels.empty()) targets_.upload(samples.targets.view());
  LossLayer op = loss_;
  op.top_k = top_k;
  op.outputs = values_.back().values();
  op.labels = labels_.data();
  op.targets = targets_.view();
  if (with_gradient) op.gradient = values_.back().gradient_share().view;
  op.sums = sums;
  device_.run(op);
}

void Classifier::backward(const ClassifierPass& pass) {
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    if (step->output->needs_gradient()) step->layer->backward(pass, *step->input, *step->output);
  }
  store_.sum_shared_gradients();
}

}  // namespace buna
