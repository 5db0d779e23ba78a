#include "score/scorer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "score/tree_executor.h"

namespace buna {

// The computed side of a Scorer, which lives on the device.
class Scorer::Workspace {
 public:
  Workspace(const Model& model, Arithmetic& arithmetic)
      : tree(model, arithmetic),
        arithmetic_(arithmetic),
        device_(arithmetic.device()),
        rows_(device_, arithmetic.batch_size()),
        identity_(device_),
        results_(device_, arithmetic.batch_size()),
        outputs_(device_, arithmetic.batch_size(), model.output_width()),
        words_(device_, arithmetic.batch_size(), model.output_width()),
        listed_vectors_(device_),
        products_(device_) {
    std::vector<int32_t> identity(arithmetic.batch_size());
    std::iota(identity.begin(), identity.end(), 0);
    identity_.upload(identity);
  }

  void dot_products(Span<const int32_t> states, Span<const int32_t> words, float* out) {
    for (size_t first = 0; first < states.size(); first += identity_.size()) {
      const size_t count = std::min(identity_.size(), states.size() - first);
      const View vectors = words_.view().row_range(0, static_cast<int>(count));
      arithmetic_.look_up_outputs(words.subspan(first, count), vectors);
      const ConstView outputs = outputs_of(states.subspan(first, count));
      device_.run(TargetScores{outputs, vectors, identity_.data(), results_.data()});
      device_.download(out + first, results_.data(), count * sizeof(float));
    }
  }

  // `scores` is as for Arithmetic::log_normalizers().
  std::vector<float> log_normalizers(Span<const int32_t> states, View scores = {},
                                     float scale = 1) {
    std::vector<float> totals(states.size());
    for (size_t first = 0; first < states.size(); first += identity_.size()) {
      const ConstView outputs = outputs_of(
          states.subspan(first, std::min(identity_.size(), states.size() - first)), scale);
      const View rows =
          scores.empty() ? scores : scores.row_range(static_cast<int>(first), outputs.rows);
      arithmetic_.log_normalizers(outputs, &totals[first], rows);
    }
    return totals;
  }

  void all_products(Span<const int32_t> states, Span<const int32_t> words, View out) {
    const size_t most = identity_.size();
    if (!std::equal(words.begin(), words.end(), listed_.begin(), listed_.end())) {
      listed_.assign(words.begin(), words.end());
      const View vectors = listed_vectors_.resize(out.cols, words_.view().cols);
      for (size_t first = 0; first < words.size(); first += most) {
        const size_t count = std::min(most, words.size() - first);
        arithmetic_.look_up_outputs(
            words.subspan(first, count),
            vectors.row_range(static_cast<int>(first), static_cast<int>(count)));
      }
    }
    for (size_t first = 0; first < states.size(); first += most) {
      const ConstView outputs =
          outputs_of(states.subspan(first, std::min(most, states.size() - first)));
      const View products = products_.resize(outputs.rows, out.cols);
      device_.run(Gemm{outputs, false, listed_vectors_.view(), true, products, 1, 0, true});
      device_.download(out.row_range(static_cast<int>(first), outputs.rows), products);
    }
  }

  TreeExecutor tree;

 private:
  ConstView outputs_of(Span<const int32_t> states, float scale = 1) {
    const View outputs = outputs_.view().row_range(0, static_cast<int>(states.size()));
    rows_.upload(states);
    const int dim = tree.outputs().cols;
    device_.combine(tree.outputs(), rows_.data(), scale, 0, outputs.col_range(0, dim));
    if (outputs.cols > dim) device_.fill(outputs.col_range(dim, 1), scale);  // meets the bias
    return outputs;
  }

  Arithmetic& arithmetic_;
  Device& device_;
  DeviceArray<int32_t> rows_, identity_;
  DeviceArray<float> results_;
  DeviceMatrix outputs_, words_, listed_vectors_, products_;
  std::vector<int32_t> listed_;
};

Scorer::Scorer(const ScoringModel& model) : model_(model), arithmetic_(model.make_arithmetic()) {
  {
    const auto lock = arithmetic_->lock();
    workspace_ = std::make_unique<Workspace>(model.model(), *arithmetic_);
  }
  clear();
}

Scorer::Scorer(Scorer&&) noexcept = default;

Scorer::~Scorer() {
  if (!arithmetic_) return;
  const auto lock = arithmetic_->lock();
  workspace_.reset();
}

HistoryId Scorer::fresh_start() {
  const auto lock = arithmetic_->lock();
  histories_.push_back({0, 0, workspace_->tree.add(TreeExecutor::kVoid, model_.bos())});
  return size() - 1;
}

HistoryId Scorer::successor(HistoryId history, int32_t word) {
  check(history, word);
  if (size() == std::numeric_limits<HistoryId>::max()) fail("there are 2^31 histories or more");
  const HistoryId id =
      successors_.find_or_add(uint64_t{static_cast<uint32_t>(history)} << 32 | word, size());
  if (id == size()) histories_.push_back({history, word});
  return id;
}

void Scorer::score(Span<const HistoryId> histories, Span<const int32_t> words, Span<float> out) {
  BUNA_ASSERT(histories.size() == words.size() && words.size() == out.size());
  for (size_t i = 0; i < words.size(); ++i) check(histories[i], words[i]);
  const auto lock = arithmetic_->lock();
  advance(histories);
  if (model_.normalizes()) normalize(histories);
  workspace_->dot_products(states_of(histories), words, out.data());
  for (size_t i = 0; i < out.size(); ++i) {
    out[i] -= log_normalizer(histories[i]);
    if (!std::isfinite(out[i])) fail("the model's scores are not finite");
    // The two terms are rounded apart, which shows when they are huge.
    if (model_.normalizes()) out[i] = std::min(out[i], 0.F);
  }
}

void Scorer::distributions(Span<const HistoryId> histories, Span<float> out, float temperature) {
  const int32_t words = model_.vocab_size();
  BUNA_ASSERT(out.size() == histories.size() * words);
  for (const HistoryId id : histories) BUNA_ASSERT(id >= 0 && id < size());
  const auto lock = arithmetic_->lock();
  advance(histories);
  const View rows{out.data(), static_cast<int>(histories.size()), words, words};
  const std::vector<float> totals =
      workspace_->log_normalizers(states_of(histories), rows, 1 / temperature);
  for (int r = 0; r < rows.rows; ++r) {
    const float total = totals[r];
    if (!std::isfinite(total)) fail("the model's scores are not finite");
    if (model_.normalizes() && temperature == 1) histories_[histories[r]].log_normalizer = total;
    float* row = rows.row(r);
    row[0] = -std::numeric_limits<float>::infinity();
    for (int32_t word = 1; word < words; ++word) row[word] = std::min(row[word] - total, 0.F);
  }
}

Matrix Scorer::score_each(Span<const HistoryId> histories, Span<const int32_t> words) {
  const auto lock = arithmetic_->lock();
  advance(histories);
  if (model_.normalizes()) normalize(histories);
  Matrix scores(static_cast<int>(histories.size()), static_cast<int>(words.size()));
  workspace_->all_products(states_of(histories), words, scores.view());
  for (int r = 0; r < scores.rows() && model_.normalizes(); ++r) {
    const float total = log_normalizer(histories[r]);
    for (float& score : Span(scores.row(r), words.size())) score -= total;
  }
  return scores;
}

Scorer::Ending Scorer::ending(HistoryId history) const {
  const auto word_of = [&](HistoryId id) {
    return histories_[id].word == model_.bos() ? 0 : histories_[id].word;
  };
  const int32_t last = word_of(history);
  return {last, last == 0 ? 0 : word_of(histories_[history].parent)};
}

void Scorer::expect_only(Span<const HistoryId> histories) {
  std::vector<bool> needed(size());
  for (HistoryId id : histories) {
    for (; !needed[id]; id = histories_[id].parent) {
      needed[id] = true;
      if (histories_[id].state != 0) break;
    }
  }
  std::vector<int32_t*> kept;
  for (HistoryId id = 0; id < size(); ++id) {
    History& history = histories_[id];
    if (!needed[id] && history.word != 0) history.state = 0;
    if (history.state != 0) kept.push_back(&history.state);
  }
  const auto lock = arithmetic_->lock();
  workspace_->tree.keep_only(kept);
}

bool Scorer::crowded() const { return workspace_->tree.crowded(); }

void Scorer::clear() {
  if (const SavedState* prompt = model_.prompt_state()) return restart_from(*prompt);
  const auto lock = arithmetic_->lock();
  start_at(TreeExecutor::kVoid);
}

void Scorer::restart_from(HistoryId history) {
  BUNA_ASSERT(history >= 0 && history < size());
  const auto lock = arithmetic_->lock();
  advance({&history, 1});
  start_at(histories_[history].state);
}

void Scorer::restart_from(const SavedState& saved) {
  workspace_->tree.keep_only({});
  successors_.clear();
  histories_.clear();
  restore(saved);
}

SavedState Scorer::save(HistoryId history) {
  BUNA_ASSERT(history >= 0 && history < size());
  const auto lock = arithmetic_->lock();
  advance({&history, 1});
  SavedState saved = workspace_->tree.save(histories_[history].state);
  saved.log_normalizer = histories_[history].log_normalizer;
  return saved;
}

HistoryId Scorer::restore(const SavedState& saved) {
  const auto lock = arithmetic_->lock();
  histories_.push_back({0, 0, workspace_->tree.restore(saved), saved.log_normalizer});
  return size() - 1;
}

void Scorer::check(HistoryId history, int32_t word) const {
  BUNA_ASSERT(history >= 0 && history < size());
  if (word < 1 || word >= model_.vocab_size()) {
    fail("the word id {} is outside 1 to {}, the model's words", word, model_.vocab_size() - 1);
  }
}

void Scorer::start_at(int32_t state) {
  TreeExecutor& tree = workspace_->tree;
  tree.keep_only({&state});
  successors_.clear();
  histories_.assign(1, {});
  histories_[0].state = state == TreeExecutor::kVoid ? tree.add(state, model_.bos()) : state;
}

void Scorer::advance(Span<const HistoryId> wanted) {
  // Until it has a state, a pending history holds minus its distance from a computed ancestor.
  pending_.clear();
  for (HistoryId id : wanted) {
    const size_t first = pending_.size();
    for (; histories_[id].state == 0; id = histories_[id].parent) pending_.push_back(id);
    int32_t distance = std::max(-histories_[id].state, 0);
    for (size_t i = pending_.size(); i > first; --i)
      histories_[pending_[i - 1]].state = -++distance;
  }
  std::stable_sort(pending_.begin(), pending_.end(), [&](HistoryId a, HistoryId b) {
    return histories_[a].state > histories_[b].state;
  });
  for (const HistoryId id : pending_) {
    History& history = histories_[id];
    history.state = workspace_->tree.add(histories_[history.parent].state, history.word);
  }
  workspace_->tree.compute();
}

Span<const int32_t> Scorer::states_of(Span<const HistoryId> histories) {
  states_.clear();
  for (const HistoryId id : histories) states_.push_back(histories_[id].state);
  return states_;
}

void Scorer::normalize(Span<const HistoryId> wanted) {
  pending_.clear();
  for (const HistoryId id : wanted) {
    if (!histories_[id].log_normalizer) pending_.push_back(id);
  }
  std::sort(pending_.begin(), pending_.end());
  pending_.erase(std::unique(pending_.begin(), pending_.end()), pending_.end());
  const std::vector<float> totals = workspace_->log_normalizers(states_of(pending_));
  for (size_t i = 0; i < totals.size(); ++i) histories_[pending_[i]].log_normalizer = totals[i];
}

}  // namespace buna
