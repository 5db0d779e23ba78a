#include "rnnlm/examples/example.h"

#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <string>
#include <tuple>

#include "base/random.h"
#include "io/kaldi/table_reader.h"
#include "io/kaldi/table_writer.h"
#include "rnnlm/examples/chunk_packer.h"
#include "rnnlm/examples/example_sampler.h"
#include "support/errors.h"
#include "support/shared_data.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

using testing::ElementsAre;

constexpr std::string_view kSampledText =
    "one <RnnlmExample> <VocabSize> 9 <NumChunks> 1 <ChunkLength> 2 <SampleGroupSize> 1 "
    "<NumSamples> 3 <InputWords> [ 1 5 ]\n<OutputWords> [ 1 0 ]\n<OutputWeights>  [ 0.5 0 ]\n"
    "<SampledWords> [ 4 5 8 2 4 7 ]\n<SampleInvProbs>  [ 2 1 4.5 1 2 3 ]\n</RnnlmExample> ";

Example read_first(const std::string& path) {
  TableReader<Example> table("ark:" + path, read_example);
  return table.next()->value;
}

void write_one(const Example& example, const std::string& wspecifier) {
  TableWriter table(wspecifier);
  table.write("one", [&](KaldiWriter& writer) { example.write(writer); });
  table.close();
}

TEST(Example, SurvivesBothForms) {
  const TempDir dir;
  const Example example = read_first(dir.write("text", kSampledText));
  EXPECT_TRUE(example.sampled());
  EXPECT_THAT(example.output_weights, ElementsAre(0.5, 0));
  EXPECT_THAT(example.sampled_words, ElementsAre(4, 5, 8, 2, 4, 7));
  write_one(example, "ark:" + dir.path("binary"));
  write_one(read_first(dir.path("binary")), "ark,t:" + dir.path("again"));
  EXPECT_EQ(dir.read("again"), kSampledText);
}

TEST(Example, RefusesEachBrokenRule) {
  const TempDir dir;
  const std::vector<std::tuple<std::string, std::string, std::string>> edits = {
      {"<NumChunks> 1", "<NumChunks> 0", "<NumChunks> is 0"},
      {"<NumChunks> 1", "<NumChunks> 2000000000", "<InputWords> has 2 entries"},
      {"<SampleGroupSize> 1", "<SampleGroupSize> 3", "does not divide"},
      {"<NumSamples> 3", "<NumSamples> 0", "<SampledWords> has 6 entries"},
      {"[ 1 5 ]", "[ 1 9 ]", "entry 1 of <InputWords> is 9"},
      {"[ 1 5 ]", "[ -1 5 ]", "entry 0 of <InputWords> is -1"},
      {"[ 1 0 ]", "[ 3 0 ]", "entry 0 of <OutputWords> is 3"},
      {"[ 1 0 ]", "[ 1 ]", "<OutputWords> has 1 entries"},
      {"[ 4 5 8 2 4 7 ]", "[ ]", "entry 1 of <OutputWords> is 0"},
      {"[ 0.5 0 ]", "[ 0.5 -1 ]", "entry 1 of <OutputWeights> is -1"},
      {"[ 0.5 0 ]", "[ inf 0 ]", "entry 0 of <OutputWeights> is inf"},
      {"4 5 8", "4 5 9", "entry 2 of <SampledWords> is 9"},
      {"4 5 8", "4 4 8", "must ascend"},
      {"4.5 1 2 3", "4.5 1 2", "<SampleInvProbs> has 5 entries"},
      {"4.5", "nan", "entry 2 of <SampleInvProbs> is nan"},
      {"4.5", "0", "<SampleInvProbs> holds 0"},
      {"</RnnlmExample> ", "", "</RnnlmExample>"}};
  for (const auto& [from, to, message] : edits) {
    std::string text(kSampledText);
    const std::string path = dir.write("bad", text.replace(text.find(from), from.size(), to));
    EXPECT_REFUSED(read_first(path), message);
    EXPECT_REFUSED(read_first(path), path + ", byte");
    EXPECT_REFUSED(read_first(path), "one");
  }
}

TEST(Example, RefusesEveryTruncation) {
  const TempDir dir;
  write_one(read_first(dir.write("text", kSampledText)), "ark:" + dir.path("binary"));
  const std::string bytes = dir.read("binary");
  for (size_t size = 1; size + 1 < bytes.size(); ++size) {
    EXPECT_THROW(read_first(dir.write("cut", bytes.substr(0, size))), Error) << size;
  }
}

class KaldiExamples : public SharedDataTest {
 protected:
  const std::string data = "golden/kaldi/data/";
};

TEST_F(KaldiExamples, AreWrittenAgainToTheByte) {
  const TempDir dir;
  for (const auto& [from, form, to] : {std::tuple{"dev.ark", "ark:", "dev.ark"},
                                       {"plain3.txt", "ark:", "plain3.ark"},
                                       {"sampled16.ark", "ark:", "sampled16.ark"},
                                       {"sampled3.ark", "ark,t:", "sampled3.txt"},
                                       {"sampled3.txt", "ark,t:", "sampled3.txt"}}) {
    TableReader<Example> in("ark:" + shared_path(data + from), read_example);
    TableWriter out(form + dir.path("out"));
    while (const auto* entry = in.next()) {
      out.write(entry->key, [&](KaldiWriter& writer) { entry->value.write(writer); });
    }
    out.close();
    EXPECT_TRUE(dir.read("out") == shared_file(data + to)) << from;
  }
}

TEST_F(KaldiExamples, HaveOurInverseProbabilities) {
  ExampleOptions options;
  options.vocab_size = 300;
  options.num_samples = 40;
  const ExampleSampler sampler(
      options, read_kaldi_file(plain_path(shared_path(data + "sampling.lm")), SamplingLm::read));
  ExampleSampler::Scratch scratch;
  Random random(1);
  size_t compared = 0, total = 0;
  TableReader<Example> table("ark:" + shared_path(data + "sampled16.ark"), read_example);
  while (const auto* entry = table.next()) {
    const Example& kaldi = entry->value;
    Example unsampled = kaldi;
    unsampled.sampled_words.clear();
    unsampled.sample_inv_probs.clear();
    for (size_t i = 0; i < kaldi.output_words.size(); ++i) {
      const size_t group = i / kaldi.num_chunks / kaldi.sample_group_size;
      unsampled.output_words[i] = kaldi.sampled_words[group * 40 + kaldi.output_words[i]];
    }
    // Our samples are other ones, so it takes many to meet Kaldi's words.
    std::map<std::pair<size_t, int32_t>, float> ours;
    for (int trial = 0; trial < 60; ++trial) {
      Example example = unsampled;
      sampler.add_samples(&example, random, scratch);
      for (size_t i = 0; i < example.sampled_words.size(); ++i) {
        ours[{i / 40, example.sampled_words[i]}] = example.sample_inv_probs[i];
      }
    }
    for (size_t i = 0; i < kaldi.sampled_words.size(); ++i, ++total) {
      const auto found = ours.find({i / 40, kaldi.sampled_words[i]});
      if (found == ours.end()) continue;
      ASSERT_NEAR(found->second / kaldi.sample_inv_probs[i], 1, 1e-4);
      ++compared;
    }
  }
  EXPECT_GT(compared, 0.95 * total);
}

ExampleOptions small_options(int num_chunks, int chunk_length, int context) {
  ExampleOptions options;
  options.vocab_size = 1 << 20;
  options.num_chunks = num_chunks;
  options.chunk_length = chunk_length;
  options.min_split_context = context;
  options.chunk_buffer_size = 30;
  return options;
}

TEST(ChunkPacker, JoinsShortSentencesAndPads) {
  ChunkPacker packer(small_options(1, 7, 1));
  for (int i = 0; i < 2; ++i) packer.add_sentence(std::vector{7, 8}, 0.5);
  Example example;
  packer.pack(&example);
  EXPECT_TRUE(packer.empty());
  EXPECT_THAT(example.input_words, ElementsAre(1, 7, 8, 1, 7, 8, 1));
  EXPECT_THAT(example.output_words, ElementsAre(7, 8, 2, 7, 8, 2, 2));
  EXPECT_THAT(example.output_weights, ElementsAre(0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0));
}

// Sentences count upwards from a fresh id, so each word shows what must come before it.
TEST(ChunkPacker, ScoresEveryWordOnceAndInContext) {
  for (const auto& [chunks, length, context] : {std::tuple{5, 13, 3}, {1, 5, 1}, {7, 4, 0}}) {
    const ExampleOptions options = small_options(chunks, length, context);
    ChunkPacker packer(options);
    std::map<int32_t, double> expected, scored;
    std::map<int32_t, int> place_in_sentence;
    const auto pack_and_check = [&] {
      Example example;
      packer.pack(&example);
      for (size_t i = 0; i < example.output_words.size(); ++i) {
        const int32_t word = example.output_words[i];
        if (example.output_weights[i] == 0) continue;
        scored[word] += example.output_weights[i];
        if (word == options.eos_symbol) continue;
        const int place = place_in_sentence.at(word);
        EXPECT_EQ(example.input_words[i] == options.bos_symbol, place == 0);
        for (int back = 0; back < std::min(place, options.min_split_context); ++back) {
          ASSERT_EQ(example.input_words.at(i - size_t{1} * back * options.num_chunks),
                    word - back - 1);
        }
      }
    };
    Random random(chunks);
    for (int32_t first = 10; first < 9000;) {
      std::vector<int32_t> words(random.below(60));
      std::iota(words.begin(), words.end(), first);
      const auto weight = static_cast<float>(1 + random.below(3));
      for (const int32_t word : words) {
        expected[word] = weight;
        place_in_sentence[word] = word - first;
      }
      expected[options.eos_symbol] += weight;
      first += static_cast<int32_t>(words.size());
      packer.add_sentence(words, weight);
      while (packer.full()) pack_and_check();
    }
    while (!packer.empty()) pack_and_check();
    EXPECT_EQ(scored, expected);
  }
}

}  // namespace
}  // namespace buna
