#include "nnet/config/xconfig_line.h"

namespace buna {

Settings XconfigLine::nested(const std::string& key, const char* fallback,
                             const Settings& layer_options, std::string_view defaults) const {
  Settings options(settings.take<std::string>(key, fallback));
  options.add_defaults(layer_options);
  options.add_defaults(Settings(defaults));
  return options;
}

void XconfigLine::check_size(int inputs, int outputs) const {
  if (int64_t{inputs} * outputs <= most_parameters) return;
  fail("{} x {} weights are more than the model's file holds", outputs, inputs);
}

Tensor XconfigLine::named(std::string_view suffix, Tensor tensor, const Settings& left) const {
  left.finish();
  tensor.name = name + std::string(suffix);
  return tensor;
}

Tensor XconfigLine::affine(std::string_view suffix, Settings options, int inputs,
                           int outputs) const {
  check_size(inputs, outputs);
  return named(suffix, new_affine(options, inputs, outputs, true, random), options);
}

}  // namespace buna
