#pragma once

#include <cstdint>
#include <string>

#include "io/file_name.h"
#include "ngram/sampling_lm.h"

namespace buna {

class Options;

// With the names and defaults of Kaldi's rnnlm-get-sampling-lm.
struct SamplingLmOptions {
  int vocab_size = -1;
  int order = 3;
  int32_t bos_symbol = 1;
  int32_t eos_symbol = 2;
  float discounting_constant = 1;
  float unigram_factor = 100;
  float backoff_factor = 2;
  float bos_factor = 5;
  float unigram_power = 0.8F;
  // Also keep the n-grams that are histories of kept ones. An ARPA file must list them anyway.
  bool keep_histories = false;
  // Counts beyond this go to a temporary file, by default in TMPDIR. The model is the same.
  double counts_megabytes = 256;
  std::string temp_directory;

  void add_to(Options& options);
  // Throws an Error that names the option at fault.
  void check() const;
};

// Estimates the model from weighted integer text. With c the summed weight of an n-gram, m its
// largest single weight and D the discounting constant,
//
//   a_h(w) = (c(h, w) - D m(h, w)) / c(h),    b_h = 1 - the sum of the a_h(w) that are kept.
//
// An entry is kept if it exceeds the unigram by unigram_factor (bos_factor after <s>) and, above
// order 2, P(w | shorter h) by backoff_factor. Last, the unigram is raised to unigram_power.
SamplingLm estimate_sampling_lm(const SamplingLmOptions& options, const FileName& text);

}  // namespace buna
