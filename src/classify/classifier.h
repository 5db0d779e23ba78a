// A classifier or regressor at work on a device. docs/classifiers.md describes its xconfig.
//
//   classifier.forward(pass);
//   classifier.judge(samples, top_k, sums, true);
//   classifier.backward(pass);
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "classify/data/dataset.h"
#include "classify/parameter_store.h"
#include "nnet/config/descriptor.h"

namespace buna {

// All that makes a network, but for its parameters' values.
struct ClassifierSpec {
  std::string xconfig;
  std::string origin;  // for messages
  ValueShape input;    // as the data has it
  // What a stored model holds, so that a damaged xconfig cannot ask for more memory.
  int64_t most_parameters = INT64_MAX;
};

// What the xconfig's input line asks to be done to the data; see prepare_data().
struct InputOptions {
  float scale = 1;
  bool sparse = false;
};

struct LayerSummary {
  std::string type, name, activation;
  bool follows_last;  // its input is the line before it, as that stands
};

class Classifier {
 public:
  enum class Purpose { kPrediction, kTraining };

  // Errors begin with `origin:line`.
  Classifier(Device& device, ClassifierSpec spec, Purpose purpose, uint64_t seed,
             ParameterSource source = {});

  Device& device() const { return device_; }
  const ClassifierSpec& spec() const { return spec_; }
  const InputOptions& input_options() const { return input_options_; }
  const std::vector<LayerSummary>& layers() const { return summaries_; }
  const std::vector<ClassifierParameter>& parameters() const { return store_.all(); }
  int output_dim() const { return values_.back().shape().dim; }
  Loss loss() const { return loss_.loss; }
  // Whether minibatches should hold sequences of about one length.
  bool pads() const;

  // A row for each sample. The softmax, if any, is left to the loss.
  ConstView forward(const ClassifierPass& pass);
  // Compares that with the samples' targets, and adds to *sums, which is device memory.
  void judge(const Samples& samples, int top_k, LossSums* sums, bool with_gradient);
  // Sets the gradient of every parameter that learns.
  void backward(const ClassifierPass& pass);

 private:
  struct Step {
    std::unique_ptr<ClassifierLayer> layer;
    Value *input, *output;
  };
  struct Named {
    Value* value;
    bool read = false;
  };

  void add_line(const std::string& type, Settings& settings);
  void add_input(Settings& settings);
  void add_layer(const std::string& type, const std::string& name, Settings& settings);
  void add_step(std::unique_ptr<ClassifierLayer> layer, Value* input, bool learns);
  // Adds a step for it, unless it is a value as it stands and no copy is wanted.
  Value* join(const NamedInput& input, bool copy);
  void set_loss(Settings& settings);

  Device& device_;
  ClassifierSpec spec_;
  InputOptions input_options_;
  ParameterStore store_;
  std::deque<Value> values_;  // the input first, and the output last
  std::vector<Step> steps_;
  std::vector<std::string> names_;
  std::map<std::string, Named> named_;
  std::vector<LayerSummary> summaries_;
  bool has_output_ = false;
  LossLayer loss_;
  DeviceArray<int32_t> labels_;
  DeviceMatrix targets_;
};

}  // namespace buna
