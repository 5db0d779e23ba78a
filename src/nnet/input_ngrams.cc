#include "nnet/input_ngrams.h"

#include <utility>

#include "base/error.h"
#include "matrix/cpu/scoring/inference.h"
#include "nnet/config/option_fields.h"

namespace buna {

int32_t InputNgrams::last_word(int32_t ngram) const {
  while (shorter(ngram) != kNone) ngram = shorter(ngram);
  return rest_of(ngram);
}

void InputNgrams::add_vector(int32_t ngram, float scale, float* out) const {
  cpu::combine_table_row(vectors, ngram, scale, 1, out);
}

// Without branches, which would be mispredicted half of the time.
int32_t InputNgrams::find(int32_t first, int32_t rest) const {
  if (keys.empty()) return kNone;
  const int64_t key = key_of(first, rest);
  int32_t low = 0;
  for (int32_t count = size(); count > 1; count -= count / 2) {
    low += keys[low + count / 2] <= key ? count / 2 : 0;
  }
  return keys[low] == key ? low : kNone;
}

InputNgrams InputNgrams::renumbered(const std::vector<int32_t>& old_ids) const {
  std::vector<int32_t> new_ids(*std::max_element(old_ids.begin(), old_ids.end()) + 1, kNone);
  for (size_t id = 0; id < old_ids.size(); ++id) {
    if (old_ids[id] >= 0) new_ids[old_ids[id]] = static_cast<int32_t>(id);
  }
  const auto new_id = [&](size_t old) { return old < new_ids.size() ? new_ids[old] : kNone; };
  std::vector<int32_t> new_rests(size(), kNone);  // by old number
  std::vector<std::pair<int64_t, int32_t>> kept;  // the new key and the old number
  // The n-grams of one length are numbered before those that they are the rest of.
  for (int32_t begin = 0, end = 0; begin < size(); begin = end) {
    const size_t first_kept = kept.size();
    for (; end < size() && shorter(end) < begin; ++end) {
      const int32_t first = new_id(first_of(end));
      const int32_t rest = shorter(end) == kNone ? new_id(rest_of(end)) : new_rests[shorter(end)];
      if (first != kNone && rest != kNone) kept.emplace_back(key_of(first, rest), end);
    }
    std::sort(kept.begin() + static_cast<std::ptrdiff_t>(first_kept), kept.end());
    for (size_t i = first_kept; i < kept.size(); ++i) {
      new_rests[kept[i].second] = kFirstNgram + static_cast<int32_t>(i);
    }
  }
  if (kept.empty()) return {};
  std::vector<int64_t> new_keys;
  Matrix table(static_cast<int>(kept.size()), vectors.cols);
  for (const auto& [key, old] : kept) {
    add_vector(old, 1, table.row(static_cast<int>(new_keys.size())));
    new_keys.push_back(key);
  }
  return {order, wanted, SharedArray<int64_t>(std::move(new_keys)), pack_table(std::move(table))};
}

void InputNgrams::validate(int dim, int32_t vocab_size) const {
  check_range("ngram-order", order, 1, kMaxOrder);
  check_range("the number of n-grams", std::max<int64_t>(wanted, keys.size()), 0, kMaxCount);
  if (vectors.rows != size() || (size() > 0 && vectors.cols != dim)) {
    fail("{} n-grams of dimension {} cannot have {} x {} values", size(), dim, vectors.rows,
         vectors.cols);
  }
  const auto is_word = [&](int32_t id) { return id > 0 && id < vocab_size; };
  for (int32_t i = 0; i < size(); ++i) {
    const bool has_rest = rest_of(i) < kFirstNgram ? is_word(rest_of(i)) : shorter(i) < i;
    if (!is_word(first_of(i)) || !has_rest || (i > 0 && keys[i - 1] >= keys[i])) {
      fail("n-gram {} is out of order, or is not made of the model's words", i);
    }
  }
}

}  // namespace buna
