#include "rescore/models/spelling_model.h"

#include <cmath>
#include <utility>
#include <vector>

#include "text/sentence_case.h"
#include "text/unicode.h"

namespace buna {
namespace {

constexpr int kOrder = 3, kCharacterBits = 21;
constexpr int32_t kMostWords = 12'500;
constexpr size_t kMostForMean = 500;
constexpr uint64_t kEdge = 0x110001;  // of a word; the others are their code points plus one
constexpr double kOfUnseenCharacter = 1. / 256;

// Calls visit(context, n-gram) for each length of context, shortest first, and then next(), for
// each character and for the end.
template <typename Visit, typename Next>
void for_ngrams(std::string_view word, const Visit& visit, const Next& next) {
  uint64_t before = kEdge << kCharacterBits | kEdge;
  for (bool ended = false; !ended; next()) {
    ended = word.empty();
    const uint64_t character = ended ? kEdge : take_character(&word) + uint64_t{1};
    for (int length = 0; length < kOrder; ++length) {
      const uint64_t context = before & ((uint64_t{1} << length * kCharacterBits) - 1);
      visit(context, context << kCharacterBits | character);
    }
    before = before << kCharacterBits | character;
  }
}

}  // namespace

SpellingModel::SpellingModel(const WordTable& words) {
  std::vector<std::string_view> sample;
  for (int32_t id = 0; id < words.size(); id += words.size() / kMostWords + 1) {
    if (!is_bracketed_tag(words[id])) sample.push_back(words[id]);
  }
  const auto count = [&](uint64_t context, uint64_t ngram) {
    const bool is_new = counts_[ngram].as_ngram++ == 0;
    Counts& of_context = counts_[context];
    ++of_context.as_context;
    of_context.followers += is_new ? 1 : 0;
  };
  for (const std::string_view word : sample) for_ngrams(word, count, [] {});
  float seen = 0;
  for (size_t i = 0; i < sample.size(); i += sample.size() / kMostForMean + 1) {
    mean_ += (log_prob(sample[i]) - mean_) / ++seen;
  }
}

float SpellingModel::log_prob(std::string_view word) const {
  double total = 0, probability = kOfUnseenCharacter;
  const auto refine = [&](uint64_t context, uint64_t ngram) {
    const auto before = counts_.find(context), whole = counts_.find(ngram);
    if (before == counts_.end() || before->second.as_context == 0) return;
    const Counts& of_context = before->second;
    const int32_t count = whole == counts_.end() ? 0 : whole->second.as_ngram;
    probability = (count + of_context.followers * probability) /
                  (of_context.as_context + of_context.followers);
  };
  for_ngrams(word, refine,
             [&] { total += std::log(std::exchange(probability, kOfUnseenCharacter)); });
  return static_cast<float>(total);
}

float SpellingModel::score(std::string_view word) const {
  return is_bracketed_tag(word) ? 0 : log_prob(word) - mean_;
}

}  // namespace buna
