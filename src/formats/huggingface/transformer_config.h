#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "nnet/layers/attention.h"
#include "nnet/layers/perceptron.h"

namespace buna {

// What a Hugging Face config.json says of a causal language model.
struct TransformerConfig {
  // Throws Error, naming the setting, for anything that would make the model compute otherwise.
  static TransformerConfig parse(std::string_view json);

  bool is_gpt2 = false;  // otherwise it is of the Llama family
  int dim = 0, blocks = 0;
  int32_t tokens = 0, start_token = 0, end_token = 0;
  int positions = 0;  // may be more than attention.context
  float epsilon = 0;
  AttentionKind attention;
  std::vector<float> frequencies;  // if it is rotary
  PerceptronKind perceptron;
  bool ties_output = true;
  bool has_query_bias = true, has_mixing_bias = true, has_perceptron_bias = true;
};

}  // namespace buna
