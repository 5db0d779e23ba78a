#include "ngram/ngram_counts.h"

#include <utility>

#include "base/random.h"

namespace buna {
namespace {

constexpr size_t kNumShards = 256;
constexpr size_t kInitialSlots = 16;
// How many n-grams are on their way from memory at once.
constexpr size_t kPrefetchDistance = 8;
// Runs are in the order of one hash, and would pile up in a smaller table with the same one.
constexpr uint64_t kCountingSeed = 0, kMergingSeed = 0x5851f42d4c957f2d;

template <typename T>
std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace

size_t NgramCounts::Shard::home_slot(const int32_t* ngram) const {
  uint64_t hash = seed_;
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
  Shard larger(order_, num_slots() + num_slots() / 2, seed_);
  for (size_t slot = 0; slot < num_slots(); ++slot) {
    if (used(slot)) larger.add(&words_[slot * order_], counts_[slot]);
  }
  *this = std::move(larger);
}

NgramCounts::NgramCounts(int order, int32_t bos_symbol, int32_t eos_symbol, int64_t max_bytes,
                         std::string spill_directory)
    : order_(order),
      bos_symbol_(bos_symbol),
      eos_symbol_(eos_symbol),
      shards_(kNumShards, Shard(order, kInitialSlots, kCountingSeed)),
      max_slots_(max_bytes / (order * sizeof(int32_t) + sizeof(Count))),
      spill_directory_(std::move(spill_directory)) {}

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
    if (!shard.is_crowded()) continue;
    num_slots_ += shard.num_slots() / 2;
    if (num_slots_ > max_slots_) {
      spill();
    } else {
      shard.grow();
    }
  }
}

void NgramCounts::spill() {
  if (runs_.empty()) {
    spill_file_ = Descriptor::temporary(spill_directory_);
    runs_.resize(kNumShards);
  }
  for (size_t index = 0; index < kNumShards; ++index) {
    Shard shard = std::exchange(shards_[index], Shard(order_, kInitialSlots, kCountingSeed));
    size_t size = 0;
    for (size_t slot = 0; slot < shard.num_slots(); ++slot) {
      if (!shard.used(slot)) continue;
      for (int i = 0; i < order_; ++i) {
        shard.words_[size * order_ + i] = shard.words_[slot * order_ + i];
      }
      shard.counts_[size++] = shard.counts_[slot];
    }
    if (size == 0) continue;
    shard.words_.resize(size * order_);
    shard.counts_.resize(size);
    runs_[index].push_back({spilled_bytes_, size});
    for (const std::string_view bytes : {bytes_of(shard.words_), bytes_of(shard.counts_)}) {
      spill_file_.write(bytes);
      spilled_bytes_ += static_cast<int64_t>(bytes.size());
    }
  }
  num_slots_ = 0;
}

NgramCounts::Shard NgramCounts::merge(const std::vector<Run>& runs) const {
  Shard merged(order_, kInitialSlots + (runs.empty() ? 0 : 2 * runs[0].size), kMergingSeed);
  for (const Run& run : runs) {
    Shard part(order_, run.size, kCountingSeed);
    const size_t word_bytes = bytes_of(part.words_).size();
    spill_file_.read_at(run.offset, part.words_.data(), word_bytes);
    spill_file_.read_at(run.offset + static_cast<int64_t>(word_bytes), part.counts_.data(),
                        bytes_of(part.counts_).size());
    for (size_t i = 0; i < run.size; ++i) {
      merged.prefetch(&part.words_[std::min(i + kPrefetchDistance, run.size - 1) * order_]);
      merged.add(&part.words_[i * order_], part.counts_[i]);
      if (merged.is_crowded()) merged.grow();
    }
  }
  return merged;
}

void NgramCounts::visit_shards(const std::function<void(const Shard&)>& visit) {
  if (runs_.empty()) {
    for (const Shard& shard : shards_) visit(shard);
    return;
  }
  spill();
  for (const std::vector<Run>& runs : runs_) visit(merge(runs));
}

}  // namespace buna
