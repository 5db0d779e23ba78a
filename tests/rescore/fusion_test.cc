// The gains of a text's tokens must add up to what the model and the phrases say of the whole text.
#include "rescore/fusion/fusion.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "io/fields.h"
#include "nnet/config/xconfig.h"
#include "score/scorer.h"
#include "support/random_matrix.h"

namespace buna {
namespace {

constexpr int64_t kEndToken = 258, kTimeToken = 259;
constexpr FusionWeights kPlainSum{1, 0, 0, 7, -1e9F, 1};

std::shared_ptr<const Subwords> byte_tokens() {
  nlohmann::json vocab{{"Ġt", 256}, {"he", 257}};
  for (int byte = 0; byte < 256; ++byte)
    vocab[BytePairs::name_of(std::string(1, static_cast<char>(byte)))] = byte;
  const nlohmann::json file{
      {"added_tokens",
       {{{"id", kEndToken}, {"content", "<|end|>"}, {"special", true}},
        {{"id", kTimeToken}, {"content", "<|0.00|>"}}}},
      {"pre_tokenizer", {{"type", "ByteLevel"}, {"add_prefix_space", false}}},
      {"model", {{"vocab", vocab}, {"merges", nlohmann::json::array({"Ġ t", "h e"})}}}};
  return Subwords::of(file.dump());
}

Model random_model(Vocabulary vocabulary) {
  Random random(1);
  Model model{
      parse_xconfig("input dim=8 name=input\nfast-lstm-layer name=lstm cell-dim=8\n"
                    "output-layer name=output include-log-softmax=false dim=8 param-stddev=1\n",
                    "xconfig", 1),
      WordVectors::of({gaussian_matrix(vocabulary.size(), 8, random), std::nullopt}),
      vocabulary.bos(), vocabulary.eos()};
  model.log_unigram = SharedArray<float>(std::vector<float>(vocabulary.size(), -5));
  vocabulary.set_reads_prose(true);
  model.vocabulary = std::move(vocabulary);
  return model;
}

Model random_word_model() {
  WordTable words;
  for (const char* word : {"the", "then", "two", "percent", "tea"}) words.add(word);
  return random_model(Vocabulary::from_counts(words, std::vector<int64_t>(5, 1)));
}

Fusion fusion_of(const Model& model) {
  return {std::make_unique<ScoringModel>(model, false), byte_tokens(), nullptr, kPlainSum};
}

std::vector<int64_t> tokens_of_text(std::string_view text) {
  const std::vector<int32_t> ids = byte_tokens()->tokenizer()->ids_of_plain_text(text);
  return {ids.begin(), ids.end()};
}

float gain_along(Fusion& fusion, const std::vector<int64_t>& tokens,
                 std::vector<int64_t> history = {kEndToken}) {
  float total = 0;
  for (const int64_t& token : tokens) {
    float gain = 0;
    fusion.judge(1, history, {&token, 1}, {&gain, 1});
    total += gain;
    history.push_back(token);
  }
  return total;
}

float score_without_end(const Model& model, std::string_view text) {
  const ScoringModel scoring(model, false);
  std::vector<int32_t> ids;
  for (std::string_view word; !(word = take_field(&text)).empty();) scoring.spell(word, &ids);
  Scorer scorer(scoring);
  std::vector<HistoryId> histories{Scorer::start()};
  for (size_t i = 0; i + 1 < ids.size(); ++i)
    histories.push_back(scorer.successor(histories[i], ids[i]));
  std::vector<float> scores(ids.size());
  scorer.score(histories, ids, scores);
  return std::accumulate(scores.begin(), scores.end(), 0.F);
}

TEST(Fusion, AModelOfTheTokensScoresThem) {
  const Model model = random_model(Vocabulary(byte_tokens()));
  Fusion fusion = fusion_of(model);
  const std::string text = " the Théa, 2% <|0";
  EXPECT_NEAR(gain_along(fusion, tokens_of_text(text)), score_without_end(model, text), 1e-3);
}

TEST(Fusion, AModelOfWordsScoresEachSentencesWords) {
  const Model model = random_word_model();
  Fusion fusion = fusion_of(model);
  EXPECT_NEAR(
      gain_along(fusion, tokens_of_text(" Then, the 2% tea. The two ")),
      score_without_end(model, "then the two percent tea") + score_without_end(model, "the two"),
      1e-3);
  EXPECT_NEAR(gain_along(fusion, tokens_of_text(" the thx ")),
              score_without_end(model, "the") - kPlainSum.unknown_penalty, 1e-3);
}

TEST(Fusion, OnlyFinishedPhrasesKeepTheirReward) {
  Fusion fusion(nullptr, byte_tokens(),
                std::make_shared<Phrases>(std::vector<std::string>{"the tea", "thermos"}),
                kPlainSum);
  EXPECT_GT(gain_along(fusion, tokens_of_text(" therm")), 0);
  EXPECT_NEAR(gain_along(fusion, tokens_of_text(" thermal The Tea, the x")), 2, 1e-5);
}

TEST(Fusion, PromptsAndTimestampsAreNoPartOfTheText) {
  for (const Model& model : {random_word_model(), random_model(Vocabulary(byte_tokens()))}) {
    Fusion fusion = fusion_of(model);
    std::vector<int64_t> tokens = tokens_of_text(" the tea "), prompt = tokens_of_text(" two");
    const float plain = gain_along(fusion, tokens);
    tokens.insert(tokens.begin() + 2, {kTimeToken, kTimeToken + 1000});
    prompt.insert(prompt.end(), {kEndToken, kTimeToken});
    EXPECT_NEAR(gain_along(fusion, tokens, prompt), plain, 1e-4);
  }
}

TEST(Fusion, BeamsMayChangePlaces) {
  for (const Model& model : {random_word_model(), random_model(Vocabulary(byte_tokens()))}) {
    Fusion fusion = fusion_of(model);
    const std::vector<int64_t> candidates = {256, 257, ' ', 'a', '.', -1};
    std::vector<std::vector<int64_t>> beams(3, {kEndToken});
    Random random(2);
    for (int step = 0; step < 12; ++step) {
      std::vector<int64_t> histories, all;
      for (const auto& beam : beams) {
        histories.insert(histories.end(), beam.begin(), beam.end());
        all.insert(all.end(), candidates.begin(), candidates.end());
      }
      std::vector<float> gains(all.size()), alone(candidates.size());
      fusion.judge(beams.size(), histories, all, gains);
      fusion_of(model).judge(1, beams[2], candidates, alone);
      for (size_t i = 0; i < alone.size(); ++i)
        EXPECT_NEAR(gains[2 * alone.size() + i], alone[i], 1e-4);
      const auto before = beams;
      for (auto& beam : beams)
        (beam = before[random.below(3)]).push_back(candidates[random.below(5)]);
    }
  }
}

}  // namespace
}  // namespace buna
