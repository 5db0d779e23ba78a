#include "score/tree_executor.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"

namespace buna {
namespace {

constexpr int kFirstFloats = 1 << 22;

// Where `value` is or belongs in a rising list.
size_t position(const std::vector<int>& list, int value) {
  return std::lower_bound(list.begin(), list.end(), value) - list.begin();
}

void insert(std::vector<int>& delays, int delay) {
  const size_t at = position(delays, delay);
  if (at == delays.size() || delays[at] != delay) delays.insert(delays.begin() + at, delay);
}

}  // namespace

StatePool::StatePool(const PackedModel& model, Arithmetic& arithmetic)
    : network_(model.network),
      arithmetic_(arithmetic),
      device_(arithmetic.device()),
      rows_(device_),
      row_scales_(device_, arithmetic.batch_size()),
      input_(device_),
      gates_(device_),
      cells_(device_),
      outputs_(device_),
      hidden_(device_) {
  const int batch_size = arithmetic.batch_size();
  int inputs = 0, cells = 0, outputs = 0;
  for (const PackedLayer& layer : network_.layers) {
    layers_.push_back({DeviceMatrix(device_, batch_size, layer.dim)});
    note_reads(layer);
    inputs = std::max(inputs, network_.dim(layer.input));
    if (!layer.recurrence) continue;
    cells = std::max(cells, layer.recurrence->cells());
    outputs = std::max(outputs, layer.dim);
  }
  layers_.back().kept = network_.layers.back().dim;
  for (size_t i = 0; i < layers_.size(); ++i) {
    const auto& recurrence = network_.layers[i].recurrence;
    layers_[i].col = width_;
    layers_[i].cell_col = checked_width(width_ + padded_stride(layers_[i].kept));
    width_ =
        checked_width(layers_[i].cell_col + padded_stride(recurrence ? recurrence->cells() : 0));
  }
  input_.resize(batch_size, inputs);
  gates_.resize(batch_size, 4 * cells);
  cells_.resize(2 * batch_size, cells);
  outputs_.resize(2 * batch_size, outputs);
  hidden_.resize(batch_size, cells);
  rows_.resize((delays_.size() + word_delays_.size()) * batch_size);
  words_.emplace(model, arithmetic, static_cast<int>(word_delays_.size()) * batch_size);
  states_.emplace(device_, kFirstFloats / width_ + 1, width_);
}

void StatePool::note_reads(const PackedLayer& layer) {
  const auto note = [&](const InputPart& part) {
    for (const Term& term : part) {
      if (term.source == Term::kNetworkInput) {
        insert(word_delays_, term.delay);
      } else if (term.delay > 0) {
        insert(delays_, term.delay);
        layers_[term.source].kept = network_.dim(term.source);
      }
    }
  };
  for (const InputPart& part : layer.input) note(part);
  for (const WordProduct& product : layer.word_products) note(product.terms);
  if (!layer.recurrence) return;
  insert(delays_, layer.recurrence->delay);
  layers_.back().kept = layer.recurrence->weights.inputs;
}

int32_t StatePool::add(int32_t parent, int32_t word) {
  links_.push_back({parent, word});
  return static_cast<int32_t>(links_.size()) - 1;
}

void StatePool::compute() {
  const auto end = static_cast<int>(links_.size());
  reserve(end);
  for (; first_ < end; first_ += count_) {
    count_ = std::min(arithmetic_.batch_size(), end - first_);
    find_rows();
    for (int layer = 0; layer < static_cast<int>(layers_.size()); ++layer) run_layer(layer);
  }
}

// The ancestors that later steps can read, oldest first, and `state` itself.
std::vector<int32_t> StatePool::lineage(int32_t state) const {
  const int longest = std::max(delays_.empty() ? 1 : delays_.back(),
                               word_delays_.empty() ? 1 : word_delays_.back());
  std::vector<int32_t> kept;
  for (; state != kVoid && static_cast<int>(kept.size()) < longest; state = links_[state].parent) {
    kept.push_back(state);
  }
  std::reverse(kept.begin(), kept.end());
  return kept;
}

void StatePool::keep_only(const std::vector<int32_t*>& states) {
  std::vector<int32_t> kept{kVoid};
  for (const int32_t* state : states) {
    if (*state >= first_) compute();
    for (const int32_t step : lineage(*state)) kept.push_back(step);
  }
  std::sort(kept.begin(), kept.end());
  kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
  const auto new_number = [&](int32_t state) {
    const size_t at = position(kept, state);
    return at < kept.size() && kept[at] == state ? static_cast<int32_t>(at) : kVoid;
  };
  last_kept_ = first_ = static_cast<int>(kept.size());
  // Each moves down to a row that is no longer needed.
  for (int to = 1; to < first_; ++to) {
    links_[to] = {new_number(links_[kept[to]].parent), links_[kept[to]].word};
    device_.copy(states_->view().row_range(kept[to], 1), states_->view().row_range(to, 1));
  }
  links_.resize(first_);
  for (int32_t* state : states) *state = new_number(*state);
}

bool StatePool::crowded() const { return first_ > int64_t{2} * last_kept_ + kFirstFloats / width_; }

SavedState StatePool::save(int32_t state) const {
  SavedState saved;
  const std::vector<int32_t> steps = lineage(state);
  saved.values.resize(steps.size() * width_);
  for (const int32_t step : steps) {
    device_.download(&saved.values[saved.words.size() * width_], states_->view().row(step),
                     width_ * sizeof(float));
    saved.words.push_back(links_[step].word);
  }
  return saved;
}

int32_t StatePool::restore(const SavedState& saved) {
  compute();
  int32_t state = kVoid;
  for (const int32_t word : saved.words) state = add(state, word);
  reserve(state + 1);
  for (const float* row = saved.values.data(); first_ <= state; ++first_, row += width_) {
    device_.upload(states_->view().row(first_), row, width_ * sizeof(float));
  }
  return state;
}

void StatePool::reserve(int states) {
  const View old = states_->view();
  if (states <= old.rows) return;
  const int64_t rows = std::min<int64_t>(int64_t{2} * states, std::numeric_limits<int>::max());
  DeviceMatrix larger(device_, static_cast<int>(rows), width_);
  device_.copy(old.row_range(0, first_), larger.view().row_range(0, first_));
  states_.emplace(std::move(larger));
}

// Lists the batch's ancestors at each of delays_, then their words' rows at each of word_delays_.
void StatePool::find_rows() {
  host_rows_.resize((delays_.size() + word_delays_.size()) * count_);
  const auto list_ancestors = [&](const std::vector<int>& delays, int32_t* out) {
    for (int n = 0; n < count_; ++n) {
      int32_t state = first_ + n;
      int reached = 0;
      for (size_t d = 0; d < delays.size(); ++d) {
        for (; reached < delays[d]; ++reached) state = links_[state].parent;
        out[d * count_ + n] = state;
      }
    }
  };
  const Span<int32_t> words(host_rows_.data() + delays_.size() * count_,
                            word_delays_.size() * count_);
  list_ancestors(delays_, host_rows_.data());
  list_ancestors(word_delays_, words.data());
  for (int32_t& state : words) state = links_[state].word;
  words_->find(words);
  rows_.upload(host_rows_);
}

const int32_t* StatePool::ancestors(int delay) const {
  return rows_.data() + position(delays_, delay) * count_;
}

const int32_t* StatePool::word_rows(int delay) const {
  return rows_.data() + (delays_.size() + position(word_delays_, delay)) * count_;
}

void StatePool::add_term(const Term& term, float beta, View out) {
  if (term.source == Term::kNetworkInput) {
    device_.combine(words_->embeddings(), word_rows(term.delay), term.scale, beta, out);
  } else if (term.delay > 0) {
    device_.combine(stored(term.source), ancestors(term.delay), term.scale, beta, out);
  } else {
    device_.combine(batch(layers_[term.source].values, out.cols), nullptr, term.scale, beta, out);
  }
}

void StatePool::gather(const InputSpec& input, View out) {
  int col = 0;
  for (const InputPart& part : input) {
    const View sum = out.col_range(col, network_.dim(part.front().source));
    for (const Term& term : part) add_term(term, &term == &part.front() ? 0 : 1, sum);
    col += sum.cols;
  }
}

ConstView StatePool::input_of(const PackedLayer& layer) {
  const int dim = network_.dim(layer.input);
  const Term* term = only_term(layer.input);
  if (term && term->source != Term::kNetworkInput) return batch(layers_[term->source].values, dim);
  gather(layer.input, batch(input_, dim));
  return batch(input_, dim);
}

void StatePool::run_layer(int index) {
  const PackedLayer& layer = network_.layers[index];
  const View values = batch(layers_[index].values, layer.dim);
  const View sums = layer.recurrence ? batch(gates_, layer.affine->outputs) : values;
  if (layer.affine) {
    arithmetic_.affine(*layer.affine, input_of(layer), sums);
  } else {
    gather(layer.input, sums);
  }
  for (const WordProduct& product : layer.word_products) {
    for (const Term& term : product.terms) {
      device_.combine(words_->products(product), word_rows(term.delay), term.scale, 1, sums);
    }
  }

  if (layer.recurrence) {
    const int32_t* earlier = &host_rows_[position(delays_, layer.recurrence->delay) * count_];
    for (int first = 0, end = 0; first < count_; first = end) {
      while (end < count_ && earlier[end] < first_ + first) ++end;
      run_recurrence(index, first, sums.row_range(first, end - first));
    }
    return;
  }
  if (layer.nonlinearity != Nonlinearity::kNone || layer.target_rms != 0) {
    device_.run(Activation{layer.nonlinearity, layer.target_rms, values, row_scales_.data()});
  }
  const View kept = stored(index).row_range(first_, count_);
  if (!kept.empty()) device_.copy(values, kept);
}

// Takes the batch's states from `first` on through one step.
void StatePool::run_recurrence(int index, int first, View gates) {
  const PackedRecurrence& recurrence = *network_.layers[index].recurrence;
  const int count = gates.rows, cells = recurrence.cells(), dim = network_.dim(index);
  Lstm op;
  op.steps = 1;
  op.sequences = count;
  op.joint = recurrence.joint;
  op.cell_truncation.scale = recurrence.cell_scale;
  op.recurrent_truncation.scale = recurrence.recurrent_scale;
  op.gates = gates;
  op.cells = cells_.view().row_range(0, 2 * count).col_range(0, cells);
  op.outputs = outputs_.view().row_range(0, 2 * count).col_range(0, dim);
  if (recurrence.projection) op.hidden = batch(hidden_, cells).row_range(0, count);

  const View stored_cells = states_->view().col_range(layers_[index].cell_col, cells);
  const View stored_outputs = stored(index);
  const View outputs = op.outputs.col_range(0, stored_outputs.cols);
  const int32_t* earlier = ancestors(recurrence.delay) + first;
  device_.combine(stored_cells, earlier, 1, 0, op.cells.row_range(0, count));
  device_.combine(stored_outputs, earlier, 1, 0, outputs.row_range(0, count));
  arithmetic_.lstm_step(recurrence, op);
  device_.copy(op.cells.row_range(count, count), stored_cells.row_range(first_ + first, count));
  device_.copy(outputs.row_range(count, count), stored_outputs.row_range(first_ + first, count));
  device_.copy(op.outputs.row_range(count, count),
               layers_[index].values.view().row_range(first, count));
}

}  // namespace buna
