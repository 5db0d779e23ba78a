#include "classify/minibatches.h"

#include <algorithm>
#include <numeric>

namespace buna {

Selection Selection::all_of(const Dataset& data) {
  Selection selection{&data, std::vector<int32_t>(data.size())};
  std::iota(selection.samples.begin(), selection.samples.end(), 0);
  return selection;
}

void Selection::sort_by_length(int minibatch_size, int window, Random* random) {
  const int64_t step = minibatch_size;
  for (int64_t first = 0; first < size(); first += step * window) {
    const int64_t count = std::min(step * window, size() - first);
    const auto begin = samples.begin() + first;
    std::stable_sort(begin, begin + count,
                     [&](int32_t a, int32_t b) { return data->length(a) < data->length(b); });
    // A last, smaller minibatch stays where it is.
    for (int64_t last = count / step - 1; random && last > 0; --last) {
      const auto other = static_cast<int64_t>(random->below(last + 1));
      if (other == last) continue;
      std::swap_ranges(begin + other * step, begin + (other + 1) * step, begin + last * step);
    }
  }
}

Minibatches::Minibatches(const Selection& selection, int minibatch_size, const Ranks& ranks,
                         std::optional<uint64_t> augmentation_seed)
    : selection_(selection),
      minibatch_size_(minibatch_size),
      ranks_(ranks),
      augmentation_seed_(augmentation_seed),
      bundles_([this](Bundle& bundle) { return fill(bundle); }) {}

bool Minibatches::fill(Bundle& bundle) {
  constexpr int kBundleSamples = 256;
  const int left = selection_.size() - drawn_;
  if (left == 0) return false;
  bundle.resize((std::min(left, kBundleSamples) - 1) / minibatch_size_ + 1);
  for (Minibatch& minibatch : bundle) {
    minibatch.total = std::min(minibatch_size_, selection_.size() - drawn_);
    const Share share = ranks_.own_share(minibatch.total);
    minibatch.own =
        Span<const int32_t>(selection_.samples).subspan(drawn_ + share.first, share.count);
    selection_.data->draw(minibatch.own, augmentation_seed_, minibatch.samples);
    drawn_ += minibatch.total;
  }
  return true;
}

const Minibatches::Minibatch* Minibatches::next() {
  if (!bundle_ || taken_ == bundle_->size()) {
    bundle_ = bundles_.next();
    taken_ = 0;
  }
  return bundle_ ? &(*bundle_)[taken_++] : nullptr;
}

}  // namespace buna
