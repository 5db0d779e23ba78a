#include "rnnlm/examples/example_options.h"

#include <limits>

#include "base/error.h"
#include "io/option_checks.h"
#include "io/options.h"

namespace buna {
namespace {

// The file format counts a list's entries in 32 bits.
constexpr int64_t kMaxListSize = std::numeric_limits<int32_t>::max();

}  // namespace

void ExampleOptions::add_to(Options& options) {
  options.add("vocab-size", &vocab_size,
              "The highest word id plus one; by default, the language model's");
  options.add("bos-symbol", &bos_symbol, "Id of <s>, the start of a sentence");
  options.add("eos-symbol", &eos_symbol, "Id of </s>, the end of a sentence");
  options.add("brk-symbol", &brk_symbol, "Id of <brk>, which stands for context that was cut off");
  options.add("srand", &seed, "Seed for splitting, shuffling and sampling");
  options.add("num-chunks-per-minibatch", &num_chunks, "Sequences in a minibatch");
  options.add("chunk-length", &chunk_length,
              "Steps in a sequence; sentences are split and joined to fill it");
  options.add("min-split-context", &min_split_context,
              "Words repeated as context before the later pieces of a split sentence");
  options.add("chunk-buffer-size", &chunk_buffer_size, "Pieces of text held for shuffling");
  options.add("sample-group-size", &sample_group_size,
              "Steps that share a sample; must divide --chunk-length");
  options.add("num-samples", &num_samples,
              "Words in a sample, at least the targets of its steps; 0 turns sampling off");
  options.add("special-symbol-prob", &special_symbol_prob,
              "Unigram probability of <s> and <brk> in sampling");
  options.add("uniform-prob-mass", &uniform_prob_mass,
              "Probability spread evenly over the unigram in sampling");
}

void ExampleOptions::check() const {
  if (vocab_size < 1) fail("give --vocab-size, the highest word id plus one, or a language model");
  require_word_id("bos-symbol", bos_symbol, vocab_size);
  require_word_id("eos-symbol", eos_symbol, vocab_size);
  require_word_id("brk-symbol", brk_symbol, vocab_size);
  if (bos_symbol == eos_symbol || bos_symbol == brk_symbol || eos_symbol == brk_symbol) {
    fail("--bos-symbol, --eos-symbol and --brk-symbol must all differ");
  }
  require_at_least("num-chunks-per-minibatch", num_chunks, 1);
  require_at_least("min-split-context", min_split_context, 0);
  if (chunk_length <= int64_t{4} * min_split_context) {
    fail("--chunk-length={} must be above 4 times --min-split-context={}", chunk_length,
         min_split_context);
  }
  if (int64_t{num_chunks} * chunk_length > kMaxListSize) {
    fail("--num-chunks-per-minibatch times --chunk-length must be at most {}", kMaxListSize);
  }
  require_at_least("chunk-buffer-size", chunk_buffer_size, 0);
  require_at_least("sample-group-size", sample_group_size, 1);
  require_at_least("num-samples", num_samples, 0);
  require_within("special-symbol-prob", special_symbol_prob, 0, 1);
  require_within("uniform-prob-mass", uniform_prob_mass, 0, 1);
}

void ExampleOptions::check_for_sampling() const {
  if (chunk_length % sample_group_size != 0) {
    fail("--sample-group-size={} must divide --chunk-length={}", sample_group_size, chunk_length);
  }
  if (num_samples < num_chunks * sample_group_size) {
    fail(
        "--num-samples={} must be 0 or at least {}: --num-chunks-per-minibatch times "
        "--sample-group-size",
        num_samples, num_chunks * sample_group_size);
  }
}

}  // namespace buna
