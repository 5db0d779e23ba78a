#include "capi/state.h"

#include <mutex>

#include "base/random.h"

namespace buna {

struct State::Node {
  uint64_t owner = 0, hash = 0;
  int32_t word = 0;

  // Two threads may compute a node at once. They get the same values.
  std::mutex mutex;
  int pending = 0;
  std::shared_ptr<Node> parent;  // null once `saved` is filled
  SavedState saved;
};

State::State(uint64_t owner, SavedState saved) : node_(std::make_shared<Node>()) {
  node_->owner = owner;
  node_->saved = std::move(saved);
}

State State::after(int32_t word) const {
  auto next = std::make_shared<Node>();
  next->owner = owner();
  next->hash = mix(hash(), word);
  next->word = word;
  next->pending = pending() + 1;
  next->parent = node_;
  return State(std::move(next));
}

State State::twin() const {
  const std::lock_guard lock(node_->mutex);
  State other(owner(), node_->saved);
  other.node_->hash = hash() + 1;
  return other;
}

uint64_t State::owner() const { return node_->owner; }

uint64_t State::hash() const { return node_->hash; }

int State::pending() const {
  const std::lock_guard lock(node_->mutex);
  return node_->pending;
}

StateBatch::StateBatch(Scorer& scorer, const State& any_computed) : scorer_(scorer) {
  const std::lock_guard lock(any_computed.node_->mutex);
  scorer_.restart_from(any_computed.node_->saved);
}

HistoryId StateBatch::add(const std::shared_ptr<State::Node>& node) {
  if (const auto known = histories_.find(node); known != histories_.end()) return known->second;
  std::unique_lock lock(node->mutex);
  const std::shared_ptr<State::Node> parent = node->parent;
  HistoryId history = 0;
  if (parent) {
    lock.unlock();
    history = scorer_.successor(add(parent), node->word);
    unsaved_.push_back({node, history});
  } else {
    history = scorer_.restore(node->saved);
    if (scorer_.model().normalizes() && !node->saved.log_normalizer) {
      unsaved_.push_back({node, history});
    }
  }
  histories_.emplace(node, history);
  return history;
}

void StateBatch::save() {
  for (const auto& [node, history] : unsaved_) {
    SavedState saved = scorer_.save(history);
    const std::lock_guard lock(node->mutex);
    node->saved = std::move(saved);
    node->pending = 0;
    node->parent.reset();
  }
}

}  // namespace buna
