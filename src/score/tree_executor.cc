#include "score/tree_executor.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"
#include "nnet/packing.h"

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

TreeExecutor::TreeExecutor(const Model& model, Arithmetic& arithmetic)
    : network_(model.network),
      arithmetic_(arithmetic),
      device_(arithmetic.device()),
      context_(network_.context()),
      bos_(model.bos),
      vocab_size_(model.vocab_size()),
      rows_(device_),
      lineage_rows_(device_),
      input_(device_),
      sums_(device_),
      earlier_(device_),
      earlier_cells_(device_),
      scratch_(device_) {
  std::vector<WordWeights> products;
  for (const Layer& layer : network_.layers) add_stage(layer, products);
  note_reads(network_.output);
  share_buffers();

  width_ = checked_width(padded_stride(network_.output_dim()));
  int inputs = 0, sums = 0, recurrent = 0, cell_dim = 0;
  for (Stage& stage : stages_) {
    stage.col = width_;
    stage.cell_col = checked_width(width_ + padded_stride(stage.kept));
    width_ = checked_width(stage.cell_col + padded_stride(stage.shape.cell_dim));
    inputs = std::max(inputs, network_.dim(stage.input));
    sums = std::max(sums, stage.shape.sums());
    recurrent = std::max(recurrent, stage.shape.recurrent_dim);
    cell_dim = std::max(cell_dim, stage.shape.cell_dim);
  }
  const int batch_size = arithmetic.batch_size();
  input_.resize(batch_size, inputs);
  sums_.resize(batch_size, sums);
  earlier_.resize(batch_size, recurrent);
  earlier_cells_.resize(batch_size, cell_dim);
  rows_.resize((delays_.size() + word_delays_.size()) * batch_size);
  words_.emplace(model, arithmetic, std::move(products),
                 static_cast<int>(word_delays_.size()) * batch_size);
  states_.emplace(device_, kFirstFloats / width_ + 1, width_);

  if (model.first_state.empty()) return;
  std::vector<float> row(width_);
  const float* next = model.first_state.data();
  for_parts_of_first_state([&](int col, int count) {
    std::copy_n(std::exchange(next, next + count), count, row.data() + col);
  });
  SavedState& first = first_state_.emplace();
  first.words = {bos_};
  first.values = SharedArray<float>(std::move(row));
}

// Calls visit(the first column, their number).
template <typename Visit>
void TreeExecutor::for_parts_of_first_state(const Visit& visit) const {
  visit(0, network_.output_dim());
  for (const Stage& stage : stages_) visit(stage.cell_col, stage.shape.cell_dim);
}

std::vector<float> TreeExecutor::compute_first_state() {
  const int32_t state = add(kVoid, bos_);
  compute();
  const SavedState saved = download({state});
  std::vector<float> parts;
  for_parts_of_first_state([&](int col, int count) {
    parts.insert(parts.end(), saved.values.data() + col, saved.values.data() + col + count);
  });
  return parts;
}

// A layer's values make way once their last reader has run, so a deep network stays in the cache.
void TreeExecutor::share_buffers() {
  const size_t count = stages_.size();
  std::vector<size_t> last_reader(count), busy_until;
  for (size_t i = 0; i <= count; ++i) {
    if (i < count) last_reader[i] = i;
    for_each_term(i < count ? network_.layers[i].input : network_.output, [&](const Term& term) {
      if (term.source != Term::kNetworkInput) last_reader[term.source] = i;
    });
  }
  for (size_t i = 0; i < count; ++i) {
    const int dim = stages_[i].shape.dim;
    size_t free = 0;
    while (free < buffers_.size() && (busy_until[free] >= i || buffers_[free].view().cols != dim)) {
      ++free;
    }
    if (free == buffers_.size()) buffers_.emplace_back(device_, arithmetic_.batch_size(), dim);
    busy_until.resize(buffers_.size());
    busy_until[free] = last_reader[i];
    stages_[i].values = buffers_[free].view();
  }
}

void TreeExecutor::add_stage(const Layer& layer, std::vector<WordWeights>& products) {
  Stage& stage = stages_.emplace_back(Stage{*layer.kind, network_.shape(layer)});
  for_each_form(layer, stage.shape, [&](const TensorForm& form, Span<const Tensor> tensors) {
    stage.tensors.push_back(tensors);
    DeviceMatrix& copy = stage.elements.emplace_back(device_);
    if (!form.is_weights()) copy.upload(stacked(tensors).view());
  });
  for (const InputPart& part : layer.input) {
    if (!stage.shape.weighs_input() || !reads_only_words(part)) {
      stage.input.push_back(part);
      continue;
    }
    stage.word_parts.push_back({part, static_cast<int>(products.size())});
    WordWeights& stack = products.emplace_back();
    for (const Tensor& tensor : stage.tensors[0])
      stack.push_back(&tensor.pieces[stage.word_parts.size()]);
  }
  note_reads(layer.input);
  if (stage.shape.is_recurrent()) insert(delays_, stage.shape.delay);
  stage.kept = stage.shape.recurrent_dim;
}

void TreeExecutor::note_reads(const InputSpec& reads) {
  for_each_term(reads, [&](const Term& term) {
    if (term.source == Term::kNetworkInput) return insert(word_delays_, term.delay);
    if (term.delay == 0) return;
    insert(delays_, term.delay);
    stages_[term.source].kept = network_.dim(term.source);
  });
}

int32_t TreeExecutor::link(int32_t parent, int32_t word) {
  links_.push_back({parent, word, context_ > 0 ? links_[parent].position + 1 : 0});
  return static_cast<int32_t>(links_.size()) - 1;
}

int32_t TreeExecutor::add(int32_t parent, int32_t word) {
  if (parent == kVoid && word == bos_ && first_state_) return restore(*first_state_);
  return link(links_[parent].position + 1 == context_ && context_ > 0 ? slide(parent) : parent,
              word);
}

// The state after the start and the last words of `state`. Its cousins share much of the work.
int32_t TreeExecutor::slide(int32_t state) {
  const auto successor = [this](int32_t parent, int32_t word) {
    const auto fresh = static_cast<int32_t>(links_.size());
    const int32_t known = slid_.find_or_add(static_cast<uint64_t>(parent) << 32 | word, fresh);
    return known == fresh ? link(parent, word) : known;
  };
  const std::vector<int32_t> steps = lineage(state, context_);
  state = steps.front();
  for (size_t i = steps.size() - context_ / 2; i < steps.size(); ++i) {
    state = successor(state, links_[steps[i]].word);
  }
  return state;
}

void TreeExecutor::compute() {
  const auto end = static_cast<int>(links_.size()), most = arithmetic_.batch_size();
  reserve(end);
  for (; first_ < end; first_ += count_) {
    // Each batch reads all the weights, so none is left with a few states.
    const int left = end - first_, batches = (left + most - 1) / most;
    count_ = (left + batches - 1) / batches;
    find_rows();
    if (context_ > 0) find_lineages();
    for (const Stage& stage : stages_) run(stage);
    gather(network_.output, states_->view().row_range(first_, count_));
  }
}

// `state` and its ancestors, so many at most, oldest first.
std::vector<int32_t> TreeExecutor::lineage(int32_t state, int steps) const {
  std::vector<int32_t> kept;
  for (; state != kVoid && static_cast<int>(kept.size()) < steps; state = links_[state].parent) {
    kept.push_back(state);
  }
  std::reverse(kept.begin(), kept.end());
  return kept;
}

// How many steps of a lineage later ones can read.
int TreeExecutor::reach() const {
  return std::max({1, context_, delays_.empty() ? 0 : delays_.back(),
                   (word_delays_.empty() ? 0 : word_delays_.back()) + network_.ngrams.order - 1});
}

void TreeExecutor::keep_only(const std::vector<int32_t*>& states) {
  // How many steps are wanted from each state back. Children come after their parents.
  std::vector<int32_t> wanted(links_.size());
  for (const int32_t* state : states) {
    if (*state >= first_) compute();
    wanted[*state] = reach();
  }
  for (size_t state = links_.size() - 1; state != kVoid; --state) {
    int32_t& of_parent = wanted[links_[state].parent];
    of_parent = std::max(of_parent, wanted[state] - 1);
  }
  // Each moves down to a row that is no longer needed.
  std::vector<int32_t> new_number(links_.size(), kVoid);
  first_ = 1;
  for (int state = 1; state < static_cast<int>(wanted.size()); ++state) {
    if (wanted[state] == 0) continue;
    const int to = new_number[state] = first_++;
    links_[to] = links_[state];
    links_[to].parent = new_number[links_[to].parent];
    if (to < state)
      device_.copy(states_->view().row_range(state, 1), states_->view().row_range(to, 1));
  }
  last_kept_ = first_;
  links_.resize(first_);
  for (int32_t* state : states) *state = new_number[*state];
  if (context_ == 0) return;
  slid_.clear();
  saved_.clear();
  state_of_values_.clear();
}

bool TreeExecutor::crowded() const {
  return first_ > int64_t{2} * last_kept_ + kFirstFloats / width_;
}

SavedState TreeExecutor::download(const std::vector<int32_t>& steps) const {
  SavedState saved;
  std::vector<float> rows(steps.size() * width_);
  for (const int32_t step : steps) {
    device_.download(&rows[saved.words.size() * width_], states_->view().row(step),
                     width_ * sizeof(float));
    saved.words.push_back(links_[step].word);
  }
  saved.values = SharedArray<float>(std::move(rows));
  return saved;
}

int32_t TreeExecutor::upload(int32_t parent, const SavedState& saved) {
  compute();
  int32_t state = parent;
  for (const int32_t word : saved.words) state = link(state, word);
  reserve(state + 1);
  for (const float* row = saved.values.data(); first_ <= state; ++first_, row += width_) {
    device_.upload(states_->view().row(first_), row, width_ * sizeof(float));
  }
  return state;
}

SavedState TreeExecutor::save(int32_t state) {
  if (context_ == 0) return download(lineage(state, reach()));
  std::shared_ptr<const SavedState> last;
  for (const int32_t step : lineage(state, context_)) {
    std::shared_ptr<const SavedState>& known = saved_[step];
    if (!known) {
      const auto fresh = std::make_shared<SavedState>(download({step}));
      fresh->before = last;
      known = fresh;
    }
    last = known;
  }
  return *last;
}

int32_t TreeExecutor::restore(const SavedState& saved) {
  if (context_ == 0) return upload(kVoid, saved);
  std::vector<std::shared_ptr<const SavedState>> missing;
  auto step = std::make_shared<const SavedState>(saved);
  for (; step && state_of_values_.count(step->values.data()) == 0; step = step->before) {
    missing.push_back(step);
  }
  int32_t state = step ? state_of_values_[step->values.data()] : kVoid;
  for (; !missing.empty(); missing.pop_back()) {
    state = upload(state, *missing.back());
    state_of_values_[missing.back()->values.data()] = state;
    saved_[state] = missing.back();
  }
  return state;
}

void TreeExecutor::reserve(int states) {
  const View old = states_->view();
  if (states <= old.rows) return;
  const int64_t rows = std::min<int64_t>(int64_t{2} * states, std::numeric_limits<int>::max());
  DeviceMatrix larger(device_, static_cast<int>(rows), width_);
  device_.copy(old.row_range(0, first_), larger.view().row_range(0, first_));
  states_.emplace(std::move(larger));
}

// As Model::look_up_input() takes it.
int32_t TreeExecutor::input_of(int32_t state) const {
  const auto earlier = [&] { return links_[state = links_[state].parent].word; };
  return network_.ngrams.input_for(links_[state].word, vocab_size_, earlier);
}

// Lists the batch's ancestors at each of delays_, then their words' rows at each of word_delays_.
void TreeExecutor::find_rows() {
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
  for (int32_t& state : words) state = input_of(state);
  words_->find(words);
  rows_.upload(host_rows_);
}

// Lists the batch's positions, then the offsets of their lineages, and then those.
void TreeExecutor::find_lineages() {
  const size_t head = 2 * count_ + 1;
  host_lineages_.assign(head, 0);
  for (int n = 0; n < count_; ++n) {
    const int32_t position = host_lineages_[n] = links_[first_ + n].position;
    size_t end = host_lineages_.size() + position + 1;
    host_lineages_.resize(end);
    host_lineages_[count_ + n + 1] = static_cast<int32_t>(end - head);
    for (int32_t state = first_ + n; state != kVoid; state = links_[state].parent) {
      host_lineages_[--end] = state;
    }
  }
  lineage_rows_.upload(host_lineages_);
  lineages = {lineage_rows_.data(), lineage_rows_.data() + count_, lineage_rows_.data() + head};
}

const int32_t* TreeExecutor::ancestors(int delay) const {
  return rows_.data() + position(delays_, delay) * count_;
}

const int32_t* TreeExecutor::word_rows(int delay) const {
  return rows_.data() + (delays_.size() + position(word_delays_, delay)) * count_;
}

void TreeExecutor::add_term(const Term& term, float beta, View out) {
  if (term.source == Term::kNetworkInput) {
    device_.combine(words_->embeddings(), word_rows(term.delay), term.scale, beta, out);
  } else if (term.delay > 0) {
    device_.combine(stored(stages_[term.source]), ancestors(term.delay), term.scale, beta, out);
  } else {
    device_.combine(batch(stages_[term.source].values, out.cols), nullptr, term.scale, beta, out);
  }
}

void TreeExecutor::gather(const InputSpec& parts, View out) {
  int col = 0;
  for (const InputPart& part : parts) {
    const View sum = out.col_range(col, network_.dim(part.front().source));
    for (const Term& term : part) add_term(term, &term == &part.front() ? 0 : 1, sum);
    col += sum.cols;
  }
}

void TreeExecutor::apply(Span<const Tensor> stack, size_t piece, ConstView x, bool accumulate,
                         View out) {
  int col = 0;
  for (const Tensor& tensor : stack) {
    const PackedWeights& weights = tensor.pieces[piece];
    arithmetic_.affine(weights, x, accumulate, out.col_range(col, weights.outputs));
    col += weights.outputs;
  }
}

void TreeExecutor::multiply(int form, ConstView x, View out) {
  const Span<const Tensor> stack = running_->tensors[form];
  apply(stack, stack[0].pieces.size() - 1, x, form == 0 && running_->shape.weighs_input(), out);
}

void TreeExecutor::read_input(const Stage& stage, View out) {
  if (!stage.shape.weighs_input()) return gather(stage.input, out);
  const Term* term = only_term(stage.input);
  const View x =
      batch(term ? stages_[term->source].values : input_.view(), network_.dim(stage.input));
  if (!term) gather(stage.input, x);
  apply(stage.tensors[0], 0, x, false, out);
  for (const auto& [terms, product] : stage.word_parts) {
    for (const Term& word : terms) {
      device_.combine(words_->product(product), word_rows(word.delay), word.scale, 1, out);
    }
  }
}

// A recurrent layer takes the batch in runs, in which no state needs another.
void TreeExecutor::run(const Stage& stage) {
  const LayerShape& shape = stage.shape;
  const int width = shape.weighs_input() ? shape.sums() : network_.dim(stage.input);
  const bool in_place = !shape.is_recurrent() && width == shape.dim;
  const View all_input = batch(in_place               ? stage.values
                               : shape.weighs_input() ? sums_.view()
                                                      : input_.view(),
                               width);
  read_input(stage, all_input);

  running_ = &stage;
  const View own_cells = states_->view().col_range(stage.cell_col, shape.cell_dim);
  all_cells = own_cells;
  const size_t list = position(delays_, shape.delay) * count_;
  for (int first = 0, end = 0; first < count_; first = end) {
    while (end < count_ && (!shape.is_recurrent() || host_rows_[list + end] < first_ + first))
      ++end;
    const int rows = end - first;
    input = all_input.row_range(first, rows);
    values = stage.values.row_range(first, rows);
    cells = own_cells.row_range(first_ + first, rows);
    earlier = batch(earlier_, shape.recurrent_dim).row_range(0, rows);
    earlier_cells = batch(earlier_cells_, shape.cell_dim).row_range(0, rows);
    if (shape.is_recurrent()) {
      const int32_t* from = ancestors(shape.delay) + first;
      device_.combine(stored(stage).col_range(0, earlier.cols), from, 1, 0, earlier);
      device_.combine(all_cells, from, 1, 0, earlier_cells);
    }
    stage.kind.step(*this);
    const View kept = stored(stage).row_range(first_ + first, rows);
    if (!kept.empty()) device_.copy(values.col_range(0, kept.cols), kept);
  }
}

}  // namespace buna
