// Kaldi's RnnlmExample: one minibatch of training text, with its samples of the vocabulary.
#pragma once

#include <cstdint>
#include <vector>

namespace buna {

class KaldiReader;
class KaldiWriter;

// `num_chunks` (N) chunks of `chunk_length` (T) steps. Step t of chunk n has the index t * N + n.
// Each chunk starts from a zero state, and may hold several pieces of text with no reset between.
struct Example {
  int vocab_size = 0;
  int num_chunks = 0;
  int chunk_length = 0;
  // The consecutive steps that share a sample, called a group. 1 without sampling.
  int sample_group_size = 1;
  // The size S of each sample. Means nothing without sampling.
  int num_samples = 0;

  std::vector<int32_t> input_words;
  // Word ids or, with sampling, indexes into the group's sample.
  std::vector<int32_t> output_words;
  // 0 for padding and for words that are only context.
  std::vector<float> output_weights;
  // Group g owns entries g * S to g * S + S - 1, which are distinct and ascending.
  std::vector<int32_t> sampled_words;
  // For each sampled word, one over the probability that the sample includes it.
  std::vector<float> sample_inv_probs;

  bool sampled() const { return !sampled_words.empty(); }

  // Reuses the vectors' memory. Refuses an example that breaks any of the rules above.
  void read(KaldiReader& reader);
  void write(KaldiWriter& writer) const;
};

// For TableReader<Example>.
void read_example(KaldiReader& reader, Example* example);

}  // namespace buna
