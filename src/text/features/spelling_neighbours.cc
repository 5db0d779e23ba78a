#include "text/features/spelling_neighbours.h"

#include <cmath>
#include <string>

#include "text/features/feature_list.h"

namespace buna {
namespace {

constexpr size_t kShortest = 3, kLongest = 6;  // characters, the word's ends included
constexpr float kPlainMeanWeight = 1;

// Calls visit(n-gram, its length).
template <typename Visit>
void for_ngrams(std::string_view word, const Visit& visit) {
  const std::string framed = " " + std::string(word) + " ";
  std::vector<size_t> bounds;
  find_character_bounds(framed, &bounds);
  for (size_t length = kShortest; length <= kLongest; ++length) {
    for (size_t i = 0; i + length < bounds.size(); ++i) {
      visit(std::string_view(framed).substr(bounds[i], bounds[i + length] - bounds[i]), length);
    }
  }
}

void add_scaled(const float* from, float scale, int size, float* to) {
  for (int i = 0; i < size; ++i) to[i] += scale * from[i];
}

}  // namespace

Matrix embed_by_spelling(const std::vector<std::string_view>& words, const Vocabulary& known,
                         ConstView embeddings) {
  const int dim = embeddings.cols;
  WordTable wanted;
  wanted.add("");  // which every word has
  for (const std::string_view word : words) {
    for_ngrams(word, [&](std::string_view ngram, size_t) { wanted.add(ngram); });
  }
  std::vector<std::vector<int32_t>> words_with(wanted.size());
  for (int32_t id = 1; id < known.size(); ++id) {
    if (id == known.bos() || id == known.brk()) continue;
    words_with[0].push_back(id);
    for_ngrams(known.word(id), [&](std::string_view ngram, size_t) {
      if (const int32_t found = wanted.find(ngram); found != kNoWord) {
        words_with[found].push_back(id);
      }
    });
  }

  // Turned round, so that each n-gram's mean is found once and only one is held.
  struct Use {
    int word;
    float length;
  };
  std::vector<std::vector<Use>> uses(wanted.size());
  Matrix result(static_cast<int>(words.size()), dim);
  for (int w = 0; w < result.rows(); ++w) {
    uses[0].push_back({w, 0});
    for_ngrams(words[w], [&](std::string_view ngram, size_t length) {
      uses[wanted.find(ngram)].push_back({w, static_cast<float>(length)});
    });
  }
  std::vector<float> totals(words.size()), mean;
  for (int32_t ngram = 0; ngram < wanted.size(); ++ngram) {
    if (words_with[ngram].empty()) continue;
    const auto count = static_cast<float>(words_with[ngram].size());
    mean.assign(dim, 0);
    for (const int32_t id : words_with[ngram]) {
      add_scaled(embeddings.row(id), 1 / count, dim, mean.data());
    }
    for (const Use& use : uses[ngram]) {
      const float weight = ngram == 0 ? kPlainMeanWeight : (use.length - 2) / std::sqrt(count);
      add_scaled(mean.data(), weight, dim, result.row(use.word));
      totals[use.word] += weight;
    }
  }
  for (int w = 0; w < result.rows(); ++w) {
    for (int c = 0; c < dim; ++c) result(w, c) /= totals[w];
  }
  return result;
}

}  // namespace buna
