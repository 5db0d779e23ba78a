#include "text/corpora/sentence_spool.h"

#include <algorithm>

#include "base/random.h"

namespace buna {
namespace {

constexpr int32_t kEndMark = -1;

}  // namespace

SentenceSpool::SentenceSpool(const std::string& directory, int64_t block_tokens)
    : file_(Descriptor::temporary(directory)), block_tokens_(block_tokens) {}

void SentenceSpool::add(Span<const int32_t> sentence) {
  pending_.insert(pending_.end(), sentence.begin(), sentence.end());
  pending_.push_back(kEndMark);
  ++pending_sentences_;
  if (static_cast<int64_t>(pending_.size()) >= block_tokens_) finish();
}

void SentenceSpool::finish() {
  if (pending_.empty()) return;
  for (const int32_t token : pending_) checksum_ = mix(checksum_, static_cast<uint32_t>(token));
  file_.write({reinterpret_cast<const char*>(pending_.data()), pending_.size() * sizeof(int32_t)});
  starts_.push_back({token_count() + static_cast<int64_t>(pending_.size()),
                     sentence_count() + pending_sentences_});
  pending_.clear();
  pending_sentences_ = 0;
}

int64_t SentenceSpool::block_of(int64_t sentence) const {
  const auto after =
      std::partition_point(starts_.begin(), starts_.end(),
                           [&](const Position& start) { return start.sentence <= sentence; });
  return after - starts_.begin() - 1;
}

void SentenceSpool::read_block(int64_t block, Sentences* sentences) const {
  std::vector<int32_t>& ids = sentences->ids;
  sentences->clear();
  ids.resize(starts_[block + 1].token - starts_[block].token);
  file_.read_at(starts_[block].token * int64_t{sizeof(int32_t)}, ids.data(),
                ids.size() * sizeof(int32_t));
  int64_t kept = 0;
  for (const int32_t token : ids) {
    if (token == kEndMark) {
      sentences->offsets.push_back(kept);
    } else {
      ids[kept++] = token;
    }
  }
  ids.resize(kept);
}

}  // namespace buna
