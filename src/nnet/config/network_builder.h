#pragma once

#include <map>
#include <string>

#include "nnet/config/descriptor.h"
#include "nnet/network.h"

namespace buna {

// Assembles a Network from layers that name their inputs, checking each as it comes.
class NetworkBuilder {
 public:
  // The input is called `input`.
  explicit NetworkBuilder(int input_dim);

  bool has(const std::string& name) const { return sources_.count(name) != 0; }
  // Throws Error if it is more than a layer may read.
  int dim(const NamedInput& input) const;
  // Later inputs refer to the layer's value as `name`, which replaces any earlier meaning.
  void add(const std::string& name, const NamedInput& input, Layer layer);
  Network finish(const NamedInput& output);

 private:
  struct Source {
    int index;
    // False if every path to it from the input passes an IfDefined. Kaldi gives such a layer a
    // value before the first step too.
    bool needs_input;
  };

  InputSpec resolve(const NamedInput& input) const;

  Network network_;
  std::map<std::string, Source> sources_;
};

}  // namespace buna
