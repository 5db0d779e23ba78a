// A classifier's parameters: where their first values come from, and who owns them.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "classify/layers/classifier_layer.h"
#include "classify/layers/table.h"
#include "learn/learner.h"
#include "nnet/sequence_executor.h"

namespace buna {

// The value that a parameter starts from, of this shape; or none, to leave it to the xconfig.
using ParameterSource =
    std::function<std::optional<Matrix>(const std::string& name, int rows, int cols)>;

struct ClassifierParameter : TrainedParameter {
  Table* table = nullptr;  // has the gradient, if that is row-sparse
  bool is_state = false;   // set by its layer, and not by a learner
};

// What one line of an xconfig says.
struct LayerLine {
  std::string type, name;
  Settings& settings;
  ValueShape input;
  int64_t most_parameters;
};

class ParameterStore {
 public:
  ParameterStore(Device& device, bool trains, uint64_t seed, ParameterSource source)
      : device_(device), trains_(trains), seed_(seed), source_(std::move(source)) {}

  struct Made {
    std::unique_ptr<ClassifierLayer> layer;
    bool learns;
  };
  // Makes the line's layer and its parameters.
  Made make_layer(const LayerLine& line);

  const std::vector<ClassifierParameter>& all() const { return parameters_; }
  // Adds the gradients that the later users of shared parameters found to the first user's.
  void sum_shared_gradients();

 private:
  class Context;
  struct SharedGradient {
    View own, total;
  };

  Device& device_;
  bool trains_;
  uint64_t seed_;
  ParameterSource source_;
  std::vector<ClassifierParameter> parameters_;
  std::vector<SharedGradient> shared_;
  std::deque<DeviceMatrix> memory_;
  std::deque<Table> tables_;
  std::deque<SequenceExecutor> networks_;
};

}  // namespace buna
