#pragma once

#include <string>
#include <vector>

#include "text/features/feature_list.h"
#include "text/words/vocabulary.h"

namespace buna {

// The options and defaults of Kaldi's choose_features.py.
struct FeatureOptions {
  int min_ngram_order = 2;  // an order counts the word's beginning and end as characters
  int max_ngram_order = 3;
  double min_frequency = 1e-5;  // of an n-gram, per token of text
  bool include_unigram_feature = true;
  bool include_length_feature = true;
  int top_word_features = 2000;            // as in Kaldi, one more word than this gets a feature
  std::vector<std::string> special_words;  // if empty: <s>, </s> and <brk>
  bool use_constant_feature = false;
  double max_feature_rms = 0.01;  // scales keep a feature's root mean square over the text below it
};

// `probs` are unigram probabilities by word id. Scales are rounded as features.txt has them.
std::vector<Feature> choose_features(const Vocabulary& vocabulary, const std::vector<double>& probs,
                                     const FeatureOptions& options);

}  // namespace buna
