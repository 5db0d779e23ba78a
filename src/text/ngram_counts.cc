#include "text/ngram_counts.h"

#include <utility>

#include "base/random.h"

namespace buna {
namespace {

constexpr size_t kNumShards = 256;
constexpr size_t kInitialSlots = 16;
// How many n-grams are on their way from memory at once.
constexpr size_t kPrefetchDistance = 8;

}  // namespace

size_t NgramCounts::Shard::home_slot(const int32_t* ngram) const {
  uint64_t hash = 0;
  for (int i = 0; i < order_; ++i) hash = mix(hash, ngram[i]);
  return static_cast<size_t>((static_cast<__uint128_t>(hash) * num_slots()) >> 64);
}

void NgramCounts::Shard::prefetch(const int32_t* ngram) const {
  const size_t slot = home_slot(ngram);
  __builtin_prefetch(&words_[slot * order_]);
  __builtin_prefetch(&counts_[slot]);
}

void NgramCounts::Shard::add(const int32_t* ngram, const Count& count) {
  const auto holds_ngram = [&](size_t slot) {
    return std::mismatch(ngram, ngram + order_, &words_[slot * order_]).first == ngram + order_;
  };
  size_t slot = home_slot(ngram);
  while (used(slot) && !holds_ngram(slot)) slot = slot + 1 == num_slots() ? 0 : slot + 1;
  if (!used(slot)) {
    std::copy_n(ngram, order_, &words_[slot * order_]);
    ++num_used_;
  }
  counts_[slot].add(count);
}

void NgramCounts::Shard::grow() {
  Shard larger(order_, num_slots() + num_slots() / 2);
  for (size_t slot = 0; slot < num_slots(); ++slot) {
    if (used(slot)) larger.add(&words_[slot * order_], counts_[slot]);
  }
  *this = std::move(larger);
}

NgramCounts::NgramCounts(int order, int32_t bos_symbol, int32_t eos_symbol)
    : order_(order),
      bos_symbol_(bos_symbol),
      eos_symbol_(eos_symbol),
      shards_(kNumShards, Shard(order, kInitialSlots)) {}

NgramCounts::Shard& NgramCounts::shard_of(const int32_t* ngram) {
  return shards_[ngram[std::max(order_ - 2, 0)] % kNumShards];
}

void NgramCounts::add_sentence(Span<const int32_t> words, float weight) {
  padded_.assign(order_ - 1, kBeforeStart);
  if (!padded_.empty()) padded_.back() = bos_symbol_;
  padded_.insert(padded_.end(), words.begin(), words.end());
  padded_.push_back(eos_symbol_);

  const size_t count = words.size() + 1;
  for (size_t i = 0, prefetched = 0; i < count; ++i) {
    for (; prefetched < std::min(i + kPrefetchDistance, count); ++prefetched) {
      shard_of(&padded_[prefetched]).prefetch(&padded_[prefetched]);
    }
    Shard& shard = shard_of(&padded_[i]);
    shard.add(&padded_[i], {weight, weight});
    if (5 * shard.num_used_ > 4 * shard.num_slots()) shard.grow();
  }
}

}  // namespace buna
