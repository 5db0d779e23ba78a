// The whole way from integer text to a table of examples.
#pragma once

#include <optional>
#include <string>

#include "io/file_name.h"
#include "ngram/sampling_lm.h"
#include "rnnlm/examples/example_options.h"

namespace buna {

struct PipelineSize {
  int threads = 1;      // the caller's among them
  int minibatches = 0;  // the most held at once, though 3 always may be; 0 suits the threads
};

// Reads weighted text, packs it and, given a model, samples. The result does not depend on `size`.
void write_examples(ExampleOptions options, std::optional<SamplingLm> lm, const FileName& text,
                    const std::string& wspecifier, PipelineSize size);

}  // namespace buna
