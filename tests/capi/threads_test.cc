// The C interface's promises about threads and memory, in a form that the sanitizers can watch.

#include <gtest/gtest.h>

#include <array>
#include <future>
#include <string>
#include <vector>

#include "capi/buna.h"

namespace buna {
namespace {

constexpr const char* kModel = BUNA_SOURCE_DIR "/tests/programs/data/fit_version_1/model";
constexpr std::array<const char*, 2> kOptions = {"--num-threads=2", nullptr};
constexpr std::array<const char*, 6> kWords = {"the", "cat", "cats", "sleeps", "sea", "zebra"};
constexpr int kThreads = 4;

// Calls work(0), work(1), ... all at once, and expects what they give one after the other.
template <typename Work>
void expect_the_same_at_once(const Work& work) {
  std::vector<std::future<std::vector<float>>> together;
  together.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) together.push_back(std::async(std::launch::async, work, i));
  for (auto& result : together) result.wait();
  for (int i = 0; i < kThreads; ++i) {
    const std::vector<float> alone = work(i), found = together[i].get();
    ASSERT_EQ(found.size(), alone.size());
    ASSERT_FALSE(alone.empty());
    for (size_t j = 0; j < alone.size(); ++j) EXPECT_NEAR(found[j], alone[j], 1e-4);
  }
}

// The scores of 50 words after `start`, which stays the caller's.
std::vector<float> walk(const buna_model* model, const buna_state* start, int first_word) {
  std::vector<float> scores(50);
  buna_state* state = nullptr;
  EXPECT_EQ(buna_state_copy(start, &state), BUNA_OK);
  for (size_t i = 0; i < scores.size(); ++i) {
    buna_state* next = nullptr;
    const char* word = kWords[(first_word + i) % kWords.size()];
    EXPECT_EQ(buna_score_words(model, &state, &word, 1, &scores[i], &next), BUNA_OK);
    buna_state_free(state);
    state = next;
  }
  buna_state_free(state);
  return scores;
}

TEST(CInterface, ThreadsShareAModelAndAState) {
  buna_model* model = nullptr;
  buna_state* start = nullptr;
  ASSERT_EQ(buna_model_open(kModel, kOptions.data(), &model), BUNA_OK) << buna_last_error();
  ASSERT_EQ(buna_state_start(model, BUNA_SENTENCE_START, &start), BUNA_OK);

  expect_the_same_at_once([&](int thread) {
    std::vector<float> scores = walk(model, start, thread);
    const std::string sentence = std::string("the ") + kWords[thread];
    const std::vector<const char*> sentences(200, sentence.c_str());
    std::vector<double> totals(sentences.size());
    EXPECT_EQ(buna_score_sentences(model, sentences.data(), sentences.size(), totals.data()),
              BUNA_OK);
    scores.insert(scores.end(), totals.begin(), totals.end());
    return scores;
  });

  buna_model_free(model);  // a state may outlive its model
  buna_state_free(start);
}

TEST(CInterface, ThreadsShareARescorer) {
  buna_rescorer* rescorer = nullptr;
  ASSERT_EQ(buna_rescorer_open(kModel, nullptr, &rescorer), BUNA_OK) << buna_last_error();

  expect_the_same_at_once([&](int thread) {
    constexpr int kSteps = 8;
    std::vector<buna_arc> arcs = {{kSteps, BUNA_FINAL, nullptr, 0, 0}};
    for (int step = 0; step < kSteps; ++step)
      for (int choice = 0; choice < 2; ++choice)
        arcs.push_back({step, step + 1, kWords[(thread + step + choice) % kWords.size()], 1, 1});
    buna_lattice* lattice = nullptr;
    std::vector<float> costs;
    if (buna_rescore(rescorer, arcs.data(), arcs.size(), &lattice) != BUNA_OK) return costs;
    size_t count = 0;
    const buna_arc* rescored = buna_lattice_arcs(lattice, &count);
    for (size_t i = 0; i < count; ++i) costs.push_back(rescored[i].graph_cost);
    buna_lattice_free(lattice);
    return costs;
  });

  buna_rescorer_free(rescorer);
}

}  // namespace
}  // namespace buna
