#include "text/features/feature_choice.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "io/fields.h"
#include "text/decimal.h"

namespace buna {
namespace {

constexpr int kScaleDigits = 2;

// The frequencies of one kind of character n-gram.
struct NgramTally {
  FeatureKind kind;
  WordTable texts;
  std::vector<double> frequencies;

  void add(std::string_view text, double frequency) {
    const int32_t id = texts.add(text);
    frequencies.resize(texts.size());
    frequencies[id] += frequency;
  }
};

class FeatureChooser {
 public:
  FeatureChooser(const Vocabulary& vocabulary, const std::vector<double>& probs,
                 const FeatureOptions& options)
      : vocabulary_(vocabulary), probs_(probs), options_(options) {}

  std::vector<Feature> choose() && {
    if (options_.use_constant_feature) {
      features_.push_back({FeatureKind::kConstant, "", options_.max_feature_rms});
    }
    add_special_words();
    if (options_.include_unigram_feature) add_unigram();
    if (options_.include_length_feature) add_length();
    if (options_.top_word_features > 0) add_top_words();
    add_ngrams();
    return std::move(features_);
  }

 private:
  void add(FeatureKind kind, std::string_view text, double mean_square) {
    const double rms = std::sqrt(mean_square), limit = options_.max_feature_rms;
    features_.push_back(
        {kind, std::string(text), rms > limit ? round_to_digits(limit / rms, kScaleDigits) : 1});
  }

  // Also lists the other words.
  void add_special_words() {
    std::vector<int32_t> ids = {vocabulary_.bos(), vocabulary_.eos(), vocabulary_.brk()};
    if (!options_.special_words.empty()) ids.clear();
    for (const std::string& word : options_.special_words) {
      ids.push_back(vocabulary_.find(word));
      if (ids.back() < 0) fail("the special word {} is not in the vocabulary", in_quotes(word));
    }
    std::vector<bool> is_special(vocabulary_.size());
    for (const int32_t id : ids) {
      if (!is_special[id]) add(FeatureKind::kSpecial, vocabulary_.word(id), probs_[id]);
      is_special[id] = true;
    }
    for (int32_t id = 1; id < vocabulary_.size(); ++id) {
      if (!is_special[id]) ordinary_.push_back(id);
    }
  }

  // The log probability, shifted to a mean of zero.
  void add_unigram() {
    double mass = 0, sum = 0, sum_of_squares = 0;
    for (const int32_t id : ordinary_) {
      const double p = probs_[id];
      if (p == 0) continue;
      mass += p;
      sum += p * std::log(p);
      sum_of_squares += p * std::log(p) * std::log(p);
    }
    if (mass == 0) return;
    const double mean = sum / mass, variance = std::max(sum_of_squares / mass - mean * mean, 0.0);
    const double scale = std::min(options_.max_feature_rms / std::sqrt(mass * variance), 1.0);
    features_.push_back({FeatureKind::kUnigram, "", scale, -mean * scale});
  }

  void add_length() {
    double mean_square = 0;
    for (const int32_t id : ordinary_) {
      find_character_bounds(vocabulary_.word(id), &bounds_);
      const auto length = static_cast<double>(bounds_.size() - 1);
      mean_square += probs_[id] * length * length;
    }
    add(FeatureKind::kLength, "", mean_square);
  }

  void add_top_words() {
    std::vector<int32_t> top(std::min(ordinary_.size(), options_.top_word_features + size_t{1}));
    std::partial_sort_copy(ordinary_.begin(), ordinary_.end(), top.begin(), top.end(),
                           [&](int32_t a, int32_t b) {
                             return probs_[a] != probs_[b] ? probs_[a] > probs_[b] : a < b;
                           });
    for (const int32_t id : top) {
      add(FeatureKind::kWord, vocabulary_.word(id), probs_[id]);
      top_words_.add(vocabulary_.word(id));
    }
  }

  // Position 0 is the mark before the word, 1 to `length` are its characters, and one more follows.
  void tally_ngrams(std::string_view word, double frequency) {
    find_character_bounds(word, &bounds_);
    const int length = static_cast<int>(bounds_.size()) - 1;
    for (int first = 0; first <= length; ++first) {
      const int longest = std::min(options_.max_ngram_order, length + 2 - first);
      for (int order = options_.min_ngram_order; order <= longest; ++order) {
        const int last = first + order - 1;
        if (last == 0) continue;
        const size_t begin = bounds_[std::max(first - 1, 0)], end = bounds_[std::min(last, length)];
        NgramTally& tally =
            first == 0 ? (last > length ? whole_ : initial_) : (last > length ? final_ : match_);
        tally.add(word.substr(begin, end - begin), frequency);
      }
    }
  }

  void add_ngrams() {
    for (const int32_t id : ordinary_) tally_ngrams(vocabulary_.word(id), probs_[id]);
    const auto first_ngram = static_cast<ptrdiff_t>(features_.size());
    for (const NgramTally* tally : {&final_, &initial_, &match_, &whole_}) {
      for (int32_t id = 0; id < tally->texts.size(); ++id) {
        if (tally->frequencies[id] < options_.min_frequency) continue;
        if (tally == &whole_ && top_words_.find(tally->texts[id]) != kNoWord) continue;
        add(tally->kind, tally->texts[id], tally->frequencies[id]);
      }
    }
    std::sort(features_.begin() + first_ngram, features_.end(),
              [](const Feature& a, const Feature& b) {
                return std::tie(a.kind, a.text) < std::tie(b.kind, b.text);
              });
  }

  const Vocabulary& vocabulary_;
  const std::vector<double>& probs_;
  const FeatureOptions& options_;
  std::vector<Feature> features_;
  std::vector<int32_t> ordinary_;
  WordTable top_words_;
  NgramTally final_{FeatureKind::kFinal, {}, {}}, initial_{FeatureKind::kInitial, {}, {}};
  NgramTally match_{FeatureKind::kMatch, {}, {}}, whole_{FeatureKind::kWord, {}, {}};
  std::vector<size_t> bounds_;
};

}  // namespace

std::vector<Feature> choose_features(const Vocabulary& vocabulary, const std::vector<double>& probs,
                                     const FeatureOptions& options) {
  BUNA_ASSERT(probs.size() == static_cast<size_t>(vocabulary.size()));
  if (options.min_ngram_order < 1) fail("the lowest n-gram order must be at least 1");
  if (!(options.max_feature_rms > 0)) fail("the limit on a feature's RMS must be positive");
  return FeatureChooser(vocabulary, probs, options).choose();
}

}  // namespace buna
