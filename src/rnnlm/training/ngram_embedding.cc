#include "rnnlm/training/ngram_embedding.h"

#include <algorithm>
#include <utility>

#include "text/words/word_mapping.h"

namespace buna {
namespace {

// Adam moves every row equally fast, so this sets how fast n-grams learn beside words.
constexpr float kOwnScale = 0.5F;

}  // namespace

EmbeddingSpec with_ngrams(const EmbeddingSpec& words, const InputNgrams& ngrams) {
  const int first_own = words.table.rows();
  Matrix table(first_own + ngrams.size(), words.table.cols());
  std::copy(words.table.values().begin(), words.table.values().end(), table.values().begin());
  const SparseMatrix& of_words = *words.features_or_null();
  SparseMatrix features = of_words;
  features.cols = table.rows();
  for (int32_t ngram = 0; ngram < ngrams.size(); ++ngram) {
    copy_entries(of_words, ngrams.last_word(ngram), &features);
    for (int32_t part = ngram; part != InputNgrams::kNone; part = ngrams.shorter(part)) {
      features.add(first_own + part, kOwnScale);
    }
    features.end_row();

    float* own = table.row(first_own + ngram);
    ngrams.add_vector(ngram, 1 / kOwnScale, own);
    if (ngrams.shorter(ngram) == InputNgrams::kNone) continue;
    ngrams.add_vector(ngrams.shorter(ngram), -1 / kOwnScale, own);
  }
  return {std::move(table), std::move(features), ngrams.size()};
}

PackedTable ngram_vectors(const InputNgrams& ngrams, Matrix own_rows) {
  for (int32_t ngram = 0; ngram < ngrams.size(); ++ngram) {
    const int32_t shorter = ngrams.shorter(ngram);
    for (int c = 0; c < own_rows.cols(); ++c) {
      float& value = own_rows(ngram, c);
      value = kOwnScale * value + (shorter == InputNgrams::kNone ? 0 : own_rows(shorter, c));
    }
  }
  return pack_table(std::move(own_rows));
}

}  // namespace buna
