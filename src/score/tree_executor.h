#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "matrix/device_array.h"
#include "score/arithmetic.h"
#include "score/id_map.h"
#include "score/saved_state.h"
#include "score/word_cache.h"

namespace buna {

// Runs a packed Network on a tree of histories, whose states have a row each. A state holds only
// values of its own step: the output, and those that a later step reads through a delay. That step
// finds them by following parents, so nothing is copied from one state to the next. Attention reads
// its ancestors' keys and values in the same way.
class TreeExecutor final : private TreeStep {
 public:
  // All zeros: what comes before the first word. It is its own parent.
  static constexpr int32_t kVoid = 0;

  TreeExecutor(const Model& model, Arithmetic& arithmetic);

  // Names the state after `word`, which compute() will fill. States are numbered in this order.
  // If the parent fills the network's context, the new state has only its last half before it.
  int32_t add(int32_t parent, int32_t word);
  // Fills the new states. Feed-forward work takes them in full batches, and a recurrence in runs
  // where none is the parent of another; so add siblings and cousins before their children.
  void compute();
  ConstView outputs() const { return states_->view().col_range(0, network_.output_dim()); }

  // Drops all states but kVoid, these and the ancestors that they need. Gives them new numbers.
  void keep_only(const std::vector<int32_t*>& states);
  // Whether the states have since doubled, and also outgrown the room that it starts with.
  bool crowded() const;

  // As Model::first_state has it.
  std::vector<float> compute_first_state();

  // `state` has been computed.
  SavedState save(int32_t state);
  // Returns the new state's number.
  int32_t restore(const SavedState& saved);

 private:
  struct Link {
    int32_t parent, word, position;
  };
  struct WordPart {
    InputPart terms;
    int product;  // in words_
  };
  // A layer, and where its values are.
  struct Stage {
    const LayerKind& kind;
    LayerShape shape;
    View values = {};                              // of this batch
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
  void share_buffers();
  template <typename Visit>
  void for_parts_of_first_state(const Visit& visit) const;
  int32_t link(int32_t parent, int32_t word);
  int32_t slide(int32_t state);
  std::vector<int32_t> lineage(int32_t state, int steps) const;
  int reach() const;
  SavedState download(const std::vector<int32_t>& steps) const;
  int32_t upload(int32_t parent, const SavedState& saved);
  void find_lineages();
  void reserve(int states);
  int32_t input_of(int32_t state) const;
  void find_rows();
  // For each state of the batch, in device memory.
  const int32_t* ancestors(int delay) const;
  const int32_t* word_rows(int delay) const;
  void add_term(const Term& term, float beta, View out);
  void gather(const InputSpec& parts, View out);
  void apply(Span<const Tensor> stack, size_t piece, ConstView x, bool accumulate, View out);
  void read_input(const Stage& stage, View out);
  void run(const Stage& stage);
  View batch(View buffer, int cols) const { return buffer.row_range(0, count_).col_range(0, cols); }
  View batch(const DeviceMatrix& buffer, int cols) const { return batch(buffer.view(), cols); }
  View stored(const Stage& stage) const { return states_->view().col_range(stage.col, stage.kept); }

  const Network& network_;
  Arithmetic& arithmetic_;
  Device& device_;
  const int context_;
  const int32_t bos_, vocab_size_;
  std::optional<SavedState> first_state_;
  std::vector<Stage> stages_;
  std::vector<DeviceMatrix> buffers_;  // for their values
  const Stage* running_ = nullptr;
  std::vector<int> delays_, word_delays_;  // distinct and rising
  int width_ = 0;
  std::optional<WordCache> words_;

  std::vector<Link> links_{{kVoid, 0, -1}};
  IdMap slid_;  // the states that slide() has added, by their parent and word
  // If the network attends, the states that have been saved or restored.
  std::unordered_map<int32_t, std::shared_ptr<const SavedState>> saved_;
  std::unordered_map<const float*, int32_t> state_of_values_;
  std::optional<DeviceMatrix> states_;
  int last_kept_ = 0;          // how many keep_only() left
  int first_ = 1, count_ = 0;  // the batch; the states before it are computed

  std::vector<int32_t> host_rows_;
  std::vector<int32_t> host_lineages_;
  DeviceArray<int32_t> rows_, lineage_rows_;
  DeviceMatrix input_, sums_, earlier_, earlier_cells_, scratch_;
};

}  // namespace buna
