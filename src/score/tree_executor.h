#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "matrix/device_array.h"
#include "score/arithmetic.h"
#include "score/saved_state.h"
#include "score/word_cache.h"

namespace buna {

// Runs a packed Network on a tree of histories, whose states have a row each. A state holds only
// values of its own step: the output, and those that a later step reads through a delay. That step
// finds them by following parents, so nothing is copied from one state to the next.
class TreeExecutor final : private TreeStep {
 public:
  // All zeros: what comes before the first word. It is its own parent.
  static constexpr int32_t kVoid = 0;

  TreeExecutor(const Model& model, Arithmetic& arithmetic);

  // Names the state after `word`, which compute() will fill. States are numbered in this order.
  int32_t add(int32_t parent, int32_t word);
  // Fills the new states. Feed-forward work takes them in full batches, and a recurrence in runs
  // where none is the parent of another; so add siblings and cousins before their children.
  void compute();
  ConstView outputs() const { return states_->view().col_range(0, network_.output_dim()); }

  // Drops all states but kVoid, these and the ancestors that they need. Gives them new numbers.
  void keep_only(const std::vector<int32_t*>& states);
  // Whether the states have since doubled, and also outgrown the room that it starts with.
  bool crowded() const;

  // `state` has been computed.
  SavedState save(int32_t state) const;
  // Returns the new state's number.
  int32_t restore(const SavedState& saved);

 private:
  struct Link {
    int32_t parent, word;
  };
  struct WordPart {
    InputPart terms;
    int product;  // in words_
  };
  // A layer, and where its values are.
  struct Stage {
    const LayerKind& kind;
    LayerShape shape;
    DeviceMatrix values;                           // of this batch
    std::vector<Span<const Tensor>> tensors = {};  // by form
    std::vector<DeviceMatrix> elements = {};       // by form; empty for weights
    InputSpec input = {};                          // but for `word_parts`
    std::vector<WordPart> word_parts = {};
    int kept = 0;  // the leading values that a state holds
    int col = 0, cell_col = 0;
  };

  Device& device() override { return device_; }
  void multiply(int form, ConstView x, View out) override;
  View elements(int form) override { return running_->elements[form].view(); }
  View scratch(int rows, int cols) override { return scratch_.resize(rows, cols); }

  void add_stage(const Layer& layer, std::vector<WordWeights>& products);
  void note_reads(const InputSpec& reads);
  std::vector<int32_t> lineage(int32_t state) const;
  void reserve(int states);
  void find_rows();
  // For each state of the batch, in device memory.
  const int32_t* ancestors(int delay) const;
  const int32_t* word_rows(int delay) const;
  void add_term(const Term& term, float beta, View out);
  void gather(const InputSpec& parts, View out);
  void apply(Span<const Tensor> stack, size_t piece, ConstView x, bool accumulate, View out);
  void read_input(const Stage& stage, View out);
  void run(const Stage& stage);
  View batch(const DeviceMatrix& buffer, int cols) const {
    return buffer.view().row_range(0, count_).col_range(0, cols);
  }
  View stored(const Stage& stage) const { return states_->view().col_range(stage.col, stage.kept); }

  const Network& network_;
  Arithmetic& arithmetic_;
  Device& device_;
  std::vector<Stage> stages_;
  const Stage* running_ = nullptr;
  std::vector<int> delays_, word_delays_;  // distinct and rising
  int width_ = 0;
  std::optional<WordCache> words_;

  std::vector<Link> links_{{kVoid, 0}};
  std::optional<DeviceMatrix> states_;
  int last_kept_ = 0;          // how many keep_only() left
  int first_ = 1, count_ = 0;  // the batch; the states before it are computed

  std::vector<int32_t> host_rows_;
  DeviceArray<int32_t> rows_;
  DeviceMatrix input_, sums_, earlier_, earlier_cells_, scratch_;
};

}  // namespace buna
