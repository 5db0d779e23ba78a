// Histories that belong to the caller. A Scorer's tree only grows, which suits one utterance; these
// hold their own values instead, so they are freed one by one, and any thread can go on from them.
#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "score/scorer.h"

namespace buna {

// A constant history; copies share it. It is a word and the state before, until it is computed. It
// then holds the network's values and lets go of that state.
class State {
 public:
  // `owner` tells models apart.
  State(uint64_t owner, SavedState saved);

  State after(int32_t word) const;
  // The same values under another hash. This has been computed.
  State twin() const;

  uint64_t owner() const;
  // Of the ids since the first state.
  uint64_t hash() const;
  // At most this many of its last words have not been computed.
  int pending() const;

 private:
  friend class StateBatch;
  struct Node;

  explicit State(std::shared_ptr<Node> node) : node_(std::move(node)) {}

  std::shared_ptr<Node> node_;
};

// Lends states to a Scorer, and gives them what it computed.
class StateBatch {
 public:
  // Restarts the scorer.
  StateBatch(Scorer& scorer, const State& any_computed);

  HistoryId add(const State& state) { return add(state.node_); }
  // Computes what the scorer has not yet, and stores it in the states.
  void save();

 private:
  struct Unsaved {
    std::shared_ptr<State::Node> node;
    HistoryId history;
  };

  HistoryId add(const std::shared_ptr<State::Node>& node);

  Scorer& scorer_;
  std::unordered_map<std::shared_ptr<State::Node>, HistoryId> histories_;
  std::vector<Unsaved> unsaved_;
};

}  // namespace buna
