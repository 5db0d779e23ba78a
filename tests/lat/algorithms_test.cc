// Best paths and error counts, against every path of small lattices.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "base/random.h"
#include "lat/error_rate.h"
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

// The whole table. Ties go to a substitution, then to an insertion.
ErrorCounts plain_errors(const Words& reference, const Words& words) {
  std::vector<ErrorCounts> row(reference.size() + 1, {static_cast<int64_t>(reference.size())});
  for (size_t i = 0; i < row.size(); ++i) row[i].deletions = static_cast<int64_t>(i);
  for (const int32_t word : words) {
    const std::vector<ErrorCounts> above = row;
    for (size_t i = 0; i < row.size(); ++i) {
      ++row[i].insertions;
      if (i == 0) continue;
      ErrorCounts diagonal = above[i - 1], left = row[i - 1];
      diagonal.substitutions += word != reference[i - 1];
      ++left.deletions;
      if (diagonal.errors() <= row[i].errors()) row[i] = diagonal;
      if (left.errors() < row[i].errors()) row[i] = left;
    }
  }
  return row.back();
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

TEST(ErrorCounts, AreThoseOfTheWholeTable) {
  Random random(2);
  for (int trial = 0; trial < 40; ++trial) {
    const Words words = draw_words(random, 1 + random.below(120), 5);
    Words reference = draw_words(random, random.below(120), 5);
    if (trial % 2 == 0) reference.insert(reference.begin(), words.begin(), words.end());
    const Lattice lattice = lattice_around(words, 3, random);
    int64_t fewest = std::numeric_limits<int64_t>::max();
    for (const Path& path : all_paths(lattice)) {
      const ErrorCounts wanted = plain_errors(reference, words_of(path));
      ASSERT_EQ(count_errors(reference, path).summary(), wanted.summary());
      fewest = std::min(fewest, wanted.errors());
    }
    ASSERT_EQ(count_oracle_errors(reference, lattice).errors(), fewest);
  }
}

// The whole table would have ten billion cells.
TEST(ErrorCounts, OfALongSentenceCostLittleIfTheyAreFew) {
  Random random(3);
  Words words = draw_words(random, 100'000, 1000);
  const Lattice lattice = lattice_around(words, 0, random);
  words[50'000] = kNoWord;
  words.erase(words.begin() + 100);
  EXPECT_EQ(count_oracle_errors(words, lattice).summary(),
            "%WER 0.00 [ 2 / 99999, 1 ins, 0 del, 1 sub ]");
}

}  // namespace
}  // namespace buna
