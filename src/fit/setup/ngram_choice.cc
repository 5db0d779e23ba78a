#include "fit/setup/ngram_choice.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace buna {
namespace {

constexpr size_t kLeastSample = 1 << 20;
constexpr size_t kSampleTokensForEach = 24;  // of the n-grams that are wanted
// A rarer one would only learn by heart what followed it.
constexpr int64_t kLeastCount = 4;

// As a network reads it, with <s> before each sentence.
std::vector<int32_t> sample_of(const Corpus& corpus, size_t tokens, bool reverse) {
  const int32_t bos = corpus.vocabulary().bos(), eos = corpus.vocabulary().eos();
  std::vector<int32_t> words;
  Sentences window;
  for (int64_t w = 0; w < corpus.window_count() && words.size() < tokens; ++w) {
    corpus.read_window(0, 0, w, &window);
    if (reverse) window.reverse();
    for (int64_t i = 0; i < window.size() && words.size() < tokens; ++i) {
      words.push_back(bos);
      words.insert(words.end(), window[i].begin(), window[i].end());
    }
  }
  std::replace(words.begin(), words.end(), eos, bos);
  return words;
}

// Rising. Those that tie with the first to be left out go too.
std::vector<int64_t> commonest(std::vector<int64_t> keys, size_t most) {
  std::sort(keys.begin(), keys.end());
  std::vector<int64_t> distinct, counts;
  for (size_t first = 0, end = 0; first < keys.size(); first = end) {
    while (end < keys.size() && keys[end] == keys[first]) ++end;
    if (static_cast<int64_t>(end - first) < kLeastCount) continue;
    distinct.push_back(keys[first]);
    counts.push_back(static_cast<int64_t>(end - first));
  }
  if (distinct.size() <= most) return distinct;
  std::vector<int64_t> ranked = counts, kept;
  const auto left_out = ranked.begin() + static_cast<std::ptrdiff_t>(most);
  std::nth_element(ranked.begin(), left_out, ranked.end(), std::greater<>());
  for (size_t i = 0; i < distinct.size(); ++i) {
    if (counts[i] > *left_out) kept.push_back(distinct[i]);
  }
  return kept;
}

}  // namespace

void choose_ngrams(const Corpus& corpus, bool reverse, Network& network) {
  InputNgrams& ngrams = network.ngrams;
  if (ngrams.order == 1) return;
  const int32_t bos = corpus.vocabulary().bos();
  const std::vector<int32_t> words =
      sample_of(corpus, std::max(kLeastSample, kSampleTokensForEach * ngrams.wanted), reverse);
  // For each place, the chosen n-gram of the last length that ends there, as a rest; or 0.
  std::vector<int32_t> rests = words;
  std::vector<int64_t> chosen;
  for (size_t length = 2; static_cast<int>(length) <= ngrams.order; ++length) {
    std::vector<int64_t> keys;
    for (size_t i = 0; i < words.size(); ++i) {
      if (rests[i] != 0 && words[i + 2 - length] == bos) rests[i] = 0;
      if (rests[i] != 0) keys.push_back(InputNgrams::key_of(words[i + 1 - length], rests[i]));
    }
    const bool is_last = static_cast<int>(length) == ngrams.order;
    const size_t room = ngrams.wanted - chosen.size();
    keys = commonest(std::move(keys), is_last ? room : room * 6 / 10);
    chosen.insert(chosen.end(), keys.begin(), keys.end());
    ngrams.keys = SharedArray<int64_t>(chosen);
    for (size_t i = 0; i < words.size() && !is_last; ++i) {
      if (rests[i] == 0) continue;
      const int32_t found = ngrams.find(words[i + 1 - length], rests[i]);
      rests[i] = found == InputNgrams::kNone ? 0 : InputNgrams::kFirstNgram + found;
    }
  }
  if (chosen.empty()) ngrams = {};
  ngrams.vectors = pack_table(Matrix(ngrams.size(), network.input_dim));
}

}  // namespace buna
