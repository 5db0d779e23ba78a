// Best paths and error counts, against every path of small lattices.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "base/random.h"
#include "lat/errors/oracle.h"
#include "lat/paths.h"

namespace buna {
namespace {

using Words = std::vector<int32_t>;

Words draw_words(Random& random, size_t count, int kinds) {
  Words words(count);
  for (int32_t& word : words) word = 1 + static_cast<int32_t>(random.below(kinds));
  return words;
}

// A path with these words, and `detours` more arcs, some of them epsilons. Costs are often equal.
Lattice lattice_around(const Words& words, int detours, Random& random) {
  const auto length = static_cast<int32_t>(words.size());
  const auto below = [&](int32_t limit) { return static_cast<int32_t>(random.below(limit)); };
  Lattice lattice{length + 1, 0, {{length, kEndState}}, {}};
  for (int32_t i = 0; i < length; ++i) lattice.arcs.push_back({i, i + 1, words[i]});
  for (; detours > 0; --detours) {
    const int32_t from = below(length);
    lattice.arcs.push_back({from, from + 1 + below(std::min(length - from, 50)), below(4)});
  }
  for (Arc& arc : lattice.arcs) arc.graph = static_cast<float>(below(4));
  std::stable_sort(lattice.arcs.begin(), lattice.arcs.end(),
                   [](const Arc& a, const Arc& b) { return a.from < b.from; });
  return lattice;
}

std::vector<Path> all_paths(const Lattice& lattice) {
  ByState<std::vector<Path>> arriving(lattice, {});
  arriving[0].emplace_back();
  for (const Arc& arc : lattice.arcs) {
    for (const Path& path : arriving[arc.from]) arriving[arc.to].emplace_back(path).push_back(&arc);
  }
  return arriving[kEndState];
}

float cost_of(const Path& path) {
  float cost = 0;
  for (const Arc* arc : path) cost += arc->graph;
  return cost;
}

int64_t plain_distance(const Words& reference, const Words& words) {
  std::vector<int64_t> row(reference.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const int32_t word : words) {
    const std::vector<int64_t> above = row;
    ++row[0];
    for (size_t i = 1; i < row.size(); ++i) {
      row[i] = std::min({above[i] + 1, row[i - 1] + 1, above[i - 1] + (word != reference[i - 1])});
    }
  }
  return row.back();
}

// The oracle's references leave no number free for epsilon.
Words less_one(Words words) {
  for (int32_t& word : words) --word;
  return words;
}

TEST(BestPaths, AreEverySentenceOnceWithItsLeastCost) {
  Random random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const Lattice lattice = lattice_around(draw_words(random, 6, 3), 14, random);
    std::map<Words, float> wanted, got;
    for (const Path& path : all_paths(lattice)) {
      float& least = wanted.try_emplace(words_of(path), cost_of(path)).first->second;
      least = std::min(least, cost_of(path));
    }
    float last = 0;
    for (const Path& path : best_paths(lattice, {}, 100'000)) {
      ASSERT_TRUE(got.emplace(words_of(path), cost_of(path)).second);
      ASSERT_GE(cost_of(path), last);
      last = cost_of(path);
    }
    ASSERT_EQ(got, wanted);
  }
}

TEST(Alignment, HasTheFewestEditsAndSpellsBothSequences) {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const size_t most = trial % 3 == 0 ? 1500 : 12;  // beyond one table, and within it
    const int kinds = 2 + trial % 7;
    const Words reference = draw_words(random, random.below(most), kinds);
    const Words words = draw_words(random, random.below(most), kinds);
    const std::vector<Edit> edits = align(reference, words);
    ASSERT_EQ(count_edits(edits).errors(), plain_distance(reference, words));
    size_t said = 0, heard = 0;
    for (const Edit edit : edits) {
      if (edit == Edit::kMatch || edit == Edit::kSubstitution) {
        ASSERT_EQ(reference.at(said) == words.at(heard), edit == Edit::kMatch);
      }
      said += edit != Edit::kInsertion;
      heard += edit != Edit::kDeletion;
    }
    ASSERT_EQ(std::pair(said, heard), std::pair(reference.size(), words.size()));
  }
}

TEST(Oracle, HasTheErrorsOfTheClosestPath) {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const size_t length = 1 + random.below(trial % 2 == 0 ? 8 : 60);
    const Lattice lattice = lattice_around(draw_words(random, length, 3), 6, random);
    const Words reference = draw_words(random, random.below(60), 3);
    int64_t fewest = 1000;
    for (const Path& path : all_paths(lattice)) {
      fewest = std::min(fewest, plain_distance(reference, words_of(path)));
    }
    const ErrorCounts counts = count_oracle_errors(less_one(reference), lattice, {});
    ASSERT_EQ(counts.errors(), fewest);
    ASSERT_GE(counts.substitutions, 0);
  }
}

TEST(Oracle, FollowsALongLatticeAcrossAStretchThatItLacks) {
  Random random(3);
  const Words said = draw_words(random, 10'000, 1000);
  Words heard = said;
  heard.erase(heard.begin() + 2000, heard.begin() + 2500);
  const int32_t right = std::exchange(heard[7000], 2000);
  Lattice lattice = lattice_around(heard, 0, random);
  EXPECT_EQ(count_oracle_errors(less_one(said), lattice, {}).summary(),
            "%WER 5.01 [ 501 / 10000, 0 ins, 500 del, 1 sub ]");
  lattice.arcs.insert(lattice.arcs.begin() + 7000, {7000, 7001, right, 100});
  EXPECT_EQ(count_oracle_errors(less_one(said), lattice, {}).errors(), 500);
}

}  // namespace
}  // namespace buna
