#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "nnet/config/initialize.h"

namespace buna {

// What a kind of layer is configured from. Settings that nobody takes are refused.
struct XconfigLine {
  std::string_view type;  // one of the kind's own; empty if it is a stage of another
  std::string name;
  int input_dim;
  bool has_stages;  // whether more layers come of the line
  Settings& settings;
  Random& random;
  int64_t most_parameters;

  // Takes the options that go to each of a layer's tensors.
  Settings take_training_options() const {
    return settings.take_group("l2-regularize learning-rate-factor");
  }
  // The options quoted in `key`, or else `fallback`; then those of `layer_options`; then
  // `defaults`.
  Settings nested(const std::string& key, const char* fallback, const Settings& layer_options,
                  std::string_view defaults = {}) const {
    Settings options(settings.take<std::string>(key, fallback));
    options.add_defaults(layer_options);
    options.add_defaults(Settings(defaults));
    return options;
  }
  // Throws Error for a matrix of more than most_parameters, before it is made.
  void check_size(int inputs, int outputs) const {
    if (int64_t{inputs} * outputs <= most_parameters) return;
    fail("{} x {} weights are more than the model's file holds", outputs, inputs);
  }
  // Calls `tensor` the layer's name and `suffix`, and refuses the options that are `left`.
  Tensor named(std::string_view suffix, Tensor tensor, const Settings& left) const {
    left.finish();
    tensor.name = name + std::string(suffix);
    return tensor;
  }
  // Weights with a bias and natural gradient.
  Tensor affine(std::string_view suffix, Settings options, int inputs, int outputs) const {
    check_size(inputs, outputs);
    return named(suffix, new_affine(options, inputs, outputs, true, random), options);
  }
};

}  // namespace buna
