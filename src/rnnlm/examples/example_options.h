#pragma once

#include <cstdint>

namespace buna {

class Options;

// How text becomes examples, with the names and defaults of Kaldi's rnnlm-get-egs.
struct ExampleOptions {
  int vocab_size = -1;
  int32_t bos_symbol = 1;
  int32_t eos_symbol = 2;
  int32_t brk_symbol = 3;
  int32_t seed = 0;

  int num_chunks = 128;
  int chunk_length = 32;
  int min_split_context = 3;
  int chunk_buffer_size = 20000;

  int sample_group_size = 2;
  int num_samples = 512;
  float special_symbol_prob = 1e-5F;
  float uniform_prob_mass = 0.05F;

  void add_to(Options& options);
  // Each throws an Error that names the option at fault.
  void check() const;
  void check_for_sampling() const;
};

}  // namespace buna
