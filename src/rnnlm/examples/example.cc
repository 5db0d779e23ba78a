#include "rnnlm/examples/example.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "io/kaldi/kaldi_reader.h"
#include "io/kaldi/kaldi_writer.h"

namespace buna {
namespace {

int read_size(KaldiReader& reader, std::string_view token, int least) {
  reader.expect(token);
  const int size = reader.read_int();
  if (size < least) reader.fail("{} is {}; expected at least {}", token, size, least);
  return size;
}

template <typename T>
void check_count(const KaldiReader& reader, std::string_view token, const std::vector<T>& values,
                 int64_t count) {
  if (static_cast<int64_t>(values.size()) != count) {
    reader.fail("{} has {} entries; expected {}", token, values.size(), count);
  }
}

void check_range(const KaldiReader& reader, std::string_view token, const std::vector<int32_t>& ids,
                 int begin, int end) {
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] < begin || ids[i] >= end) {
      reader.fail("entry {} of {} is {}; expected {} to {}", i, token, ids[i], begin, end - 1);
    }
  }
}

void read_weights(KaldiReader& reader, std::string_view token, int64_t count,
                  std::vector<float>* weights) {
  reader.expect(token);
  reader.read_vector(weights);
  check_count(reader, token, *weights, count);
  for (int64_t i = 0; i < count; ++i) {
    const float weight = (*weights)[i];
    if (!std::isfinite(weight) || weight < 0) {
      reader.fail("entry {} of {} is {}; expected a finite number, 0 or more", i, token, weight);
    }
  }
}

void check_samples(const KaldiReader& reader, const Example& example) {
  if (example.chunk_length % example.sample_group_size != 0) {
    reader.fail("<SampleGroupSize> {} does not divide <ChunkLength> {}", example.sample_group_size,
                example.chunk_length);
  }
  const int64_t groups = example.chunk_length / example.sample_group_size;
  const std::vector<int32_t>& words = example.sampled_words;
  check_count(reader, "<SampledWords>", words, groups * example.num_samples);
  check_range(reader, "<SampledWords>", words, 1, example.vocab_size);
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i] <= words[i - 1] && i % example.num_samples != 0) {
      reader.fail("entry {} of <SampledWords> is {}, after {}; a sample's words must ascend", i,
                  words[i], words[i - 1]);
    }
  }
}

}  // namespace

void Example::read(KaldiReader& reader) {
  reader.expect("<RnnlmExample>");
  vocab_size = read_size(reader, "<VocabSize>", 2);
  num_chunks = read_size(reader, "<NumChunks>", 1);
  chunk_length = read_size(reader, "<ChunkLength>", 1);
  sample_group_size = read_size(reader, "<SampleGroupSize>", 1);
  num_samples = read_size(reader, "<NumSamples>", 0);
  const int64_t positions = int64_t{num_chunks} * chunk_length;

  reader.expect("<InputWords>");
  reader.read_ints(&input_words);
  check_count(reader, "<InputWords>", input_words, positions);
  check_range(reader, "<InputWords>", input_words, 0, vocab_size);
  reader.expect("<OutputWords>");
  reader.read_ints(&output_words);
  check_count(reader, "<OutputWords>", output_words, positions);
  read_weights(reader, "<OutputWeights>", positions, &output_weights);

  reader.expect("<SampledWords>");
  reader.read_ints(&sampled_words);
  if (sampled()) {
    check_samples(reader, *this);
    check_range(reader, "<OutputWords>", output_words, 0, num_samples);
  } else {
    check_range(reader, "<OutputWords>", output_words, 1, vocab_size);
  }
  read_weights(reader, "<SampleInvProbs>", sampled_words.size(), &sample_inv_probs);
  if (std::count(sample_inv_probs.begin(), sample_inv_probs.end(), 0.F) > 0) {
    reader.fail("<SampleInvProbs> holds 0, which is one over no probability");
  }
  reader.expect("</RnnlmExample>");
}

void Example::write(KaldiWriter& writer) const {
  writer.write_token("<RnnlmExample>");
  writer.write_token("<VocabSize>");
  writer.write_int(vocab_size);
  writer.write_token("<NumChunks>");
  writer.write_int(num_chunks);
  writer.write_token("<ChunkLength>");
  writer.write_int(chunk_length);
  writer.write_token("<SampleGroupSize>");
  writer.write_int(sample_group_size);
  writer.write_token("<NumSamples>");
  writer.write_int(num_samples);
  writer.write_token("<InputWords>");
  writer.write_ints(input_words);
  writer.write_token("<OutputWords>");
  writer.write_ints(output_words);
  writer.write_token("<OutputWeights>");
  writer.write_vector(output_weights);
  writer.write_token("<SampledWords>");
  writer.write_ints(sampled_words);
  writer.write_token("<SampleInvProbs>");
  writer.write_vector(sample_inv_probs);
  writer.write_token("</RnnlmExample>");
}

void read_example(KaldiReader& reader, Example* example) { example->read(reader); }

}  // namespace buna
