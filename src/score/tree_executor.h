#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "matrix/device_array.h"
#include "score/arithmetic.h"
#include "score/saved_state.h"
#include "score/word_cache.h"

namespace buna {

// Network states, a row each. A state holds only values of its own step: the output, and those that
// a later step reads through a delay. That step finds them by following parents, so nothing is
// copied from one state to the next.
class StatePool {
 public:
  // All zeros: what comes before the first word. It is its own parent.
  static constexpr int32_t kVoid = 0;

  StatePool(const PackedModel& model, Arithmetic& arithmetic);

  // Names the state after `word`, which compute() will fill. States are numbered in this order.
  int32_t add(int32_t parent, int32_t word);
  // Fills the new states. Feed-forward work takes them in full batches, and a recurrence in runs
  // where none is the parent of another; so add siblings and cousins before their children.
  void compute();
  ConstView outputs() const { return stored(static_cast<int>(layers_.size()) - 1); }

  // Drops all states but kVoid, these and the ancestors that they need. Gives them new numbers.
  void keep_only(const std::vector<int32_t*>& states);
  // Whether the states have since doubled, and also outgrown the room that the pool starts with.
  bool crowded() const;

  // `state` has been computed.
  SavedState save(int32_t state) const;
  // Returns the new state's number.
  int32_t restore(const SavedState& saved);

 private:
  struct Link {
    int32_t parent, word;
  };
  struct Layer {
    DeviceMatrix values;  // of this batch
    int kept = 0;         // the leading values that a state holds
    int col = 0, cell_col = 0;
  };

  void note_reads(const PackedLayer& layer);
  std::vector<int32_t> lineage(int32_t state) const;
  void reserve(int states);
  void find_rows();
  // For each state of the batch, in device memory.
  const int32_t* ancestors(int delay) const;
  const int32_t* word_rows(int delay) const;
  void add_term(const Term& term, float beta, View out);
  void gather(const InputSpec& input, View out);
  ConstView input_of(const PackedLayer& layer);
  void run_layer(int index);
  void run_recurrence(int index, int first, View gates);
  View batch(const DeviceMatrix& buffer, int cols) const {
    return buffer.view().row_range(0, count_).col_range(0, cols);
  }
  View stored(int layer) const {
    return states_->view().col_range(layers_[layer].col, layers_[layer].kept);
  }

  const PackedNetwork& network_;
  Arithmetic& arithmetic_;
  Device& device_;
  std::vector<Layer> layers_;
  std::vector<int> delays_, word_delays_;  // distinct and rising
  int width_ = 0;
  std::optional<WordCache> words_;

  std::vector<Link> links_{{kVoid, 0}};
  std::optional<DeviceMatrix> states_;
  int last_kept_ = 0;          // how many keep_only() left
  int first_ = 1, count_ = 0;  // the batch; the states before it are computed

  std::vector<int32_t> host_rows_;
  DeviceArray<int32_t> rows_;
  DeviceArray<float> row_scales_;
  DeviceMatrix input_, gates_, cells_, outputs_, hidden_;
};

}  // namespace buna
