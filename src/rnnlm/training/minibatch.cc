#include "rnnlm/training/minibatch.h"

#include <cfloat>
#include <numeric>

#include "base/error.h"

namespace buna {
namespace {

// Builds a sparse matrix from entries that come in any row order. `for_entries` is called twice,
// with a function of (row, column, value). Each row keeps its entries' order.
template <typename ForEntries>
void collect_rows(int rows, const ForEntries& for_entries, SparseMatrix* out) {
  std::vector<int32_t>& offsets = out->offsets;
  offsets.assign(rows + 2, 0);
  for_entries([&](int32_t row, int32_t, float) { ++offsets[row + 2]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  out->columns.resize(offsets.back());
  out->values.resize(offsets.back());
  for_entries([&](int32_t row, int32_t column, float value) {
    const int32_t entry = offsets[row + 1]++;
    out->columns[entry] = column;
    out->values[entry] = value;
  });
  offsets.pop_back();
}

// Row r lists each i with index[i] == r, with values[i], or 1 if `values` is null.
void invert(const std::vector<int32_t>& index, const float* values, int rows, SparseMatrix* out) {
  const auto for_entries = [&](const auto& visit) {
    for (size_t i = 0; i < index.size(); ++i) {
      visit(index[i], static_cast<int32_t>(i), values ? values[i] : 1);
    }
  };
  collect_rows(rows, for_entries, out);
}

// From values for every position of the whole batch.
template <typename T>
void keep_own_positions(BatchShape part, std::vector<T>* values) {
  if (part.other_sequences == 0) return;
  for (int p = 0; p < part.positions(); ++p) {
    (*values)[p] = (*values)[p + p / part.sequences * part.other_sequences + part.first_sequence];
  }
  values->resize(part.positions());
}

// Grows with some slack, so that it soon stays the same.
size_t room_for(size_t size, size_t* room) {
  if (size > *room) *room = (size + size / 16 + 7) / 8 * 8;
  return *room;
}

// The next multiple of 8 and of an eighth of the power of two below.
size_t round_size(size_t size) {
  size_t unit = 8;
  while (16 * unit <= size) unit *= 2;
  return (size + unit - 1) / unit * unit;
}

// Leaves a matrix that was not built as it is.
void add_empty_rows(size_t rows, SparseMatrix* matrix) {
  if (matrix->rows() > 0) matrix->offsets.resize(rows + 1, matrix->offsets.back());
}

}  // namespace

MinibatchBuilder::MinibatchBuilder(int vocab_size, const SparseMatrix* word_features,
                                   EmbeddingGradient gradient)
    : vocab_size_(vocab_size),
      word_features_(word_features),
      gradient_(gradient),
      words_(word_features ? word_features->rows() : vocab_size),
      features_(word_features ? word_features->cols : 0) {}

void MinibatchBuilder::build_part(const Example& example, int first_sequence, int sequences,
                                  Minibatch* batch) {
  BUNA_ASSERT(example.vocab_size == vocab_size_);
  batch->shape = {example.chunk_length, sequences, first_sequence, example.num_chunks - sequences};
  batch->groups = example.sampled() ? example.chunk_length / example.sample_group_size : 1;
  batch->weights = example.output_weights;
  batch->inverse_probs = example.sample_inv_probs;
  index_words(example, batch);
  keep_own_positions(batch->shape, &batch->inputs);
  keep_own_positions(batch->shape, &batch->targets);
  keep_own_positions(batch->shape, &batch->weights);
  if (gradient_ == EmbeddingGradient::kNone) return;

  const int active = example.sampled() ? static_cast<int>(batch->active_words.size()) : vocab_size_;
  const int candidates =
      example.sampled() ? static_cast<int>(batch->candidates.size()) : vocab_size_ - 1;
  invert(batch->targets, batch->weights.data(), candidates, &batch->positions_of_targets);
  invert(batch->inputs, nullptr, active, &batch->positions_of_inputs);
  invert(batch->candidates, nullptr, example.sampled() ? active : 0, &batch->candidates_of_words);
  const SparseMatrix* constant = example.sampled() ? nullptr : word_features_;
  if (word_features_ && !(constant && constant == batch->constant_features)) {
    index_features(active, batch);
  }
  batch->constant_features = constant;
}

void MinibatchBuilder::index_words(const Example& example, Minibatch* batch) {
  batch->active_words.clear();
  batch->inputs = example.input_words;
  batch->candidates = example.sampled_words;
  batch->targets = example.output_words;
  if (!example.sampled()) {
    for (int32_t& target : batch->targets) --target;
    return;
  }
  for (int32_t& word : batch->candidates) word = words_.number(word, &batch->active_words);
  for (int32_t& word : batch->inputs) word = words_.number(word, &batch->active_words);
  words_.forget(batch->active_words);
  const int group_positions = example.sample_group_size * example.num_chunks;
  for (int p = 0; p < example.chunk_length * example.num_chunks; ++p) {
    batch->targets[p] += p / group_positions * example.num_samples;
  }
}

void MinibatchBuilder::index_features(int active_count, Minibatch* batch) {
  const SparseMatrix& features = *word_features_;
  const bool all = gradient_ == EmbeddingGradient::kAllFeatures;
  const auto for_entries = [&](const auto& visit) {
    for (int32_t active = 0; active < active_count; ++active) {
      const int32_t word = batch->active_words.empty() ? active : batch->active_words[active];
      for (int32_t e = features.offsets[word]; e < features.offsets[word + 1]; ++e) {
        const int32_t feature = features.columns[e];
        visit(all ? feature : features_.number(feature, &batch->active_features), active,
              features.values[e]);
      }
    }
  };
  batch->active_features.clear();
  if (!all) for_entries([](int32_t, int32_t, float) {});  // numbers the features
  collect_rows(all ? features.cols : static_cast<int>(batch->active_features.size()), for_entries,
               &batch->words_of_features);
  features_.forget(batch->active_features);
}

DeviceMinibatch::DeviceMinibatch(Device& device)
    : active_words(device),
      inputs(device),
      candidates(device),
      targets(device),
      active_features(device),
      inverse_probs(device),
      weights(device),
      positions_of_targets(device),
      positions_of_inputs(device),
      candidates_of_words(device),
      words_of_features(device) {}

void DeviceMinibatch::pad(Minibatch* batch) {
  const size_t words = room_for(batch->active_words.size(), &word_room_);
  padding_words = static_cast<int>(words - batch->active_words.size());
  batch->active_words.resize(words, batch->active_words.back());
  add_empty_rows(words, &batch->positions_of_inputs);
  add_empty_rows(words, &batch->candidates_of_words);
  if (batch->groups > 1) return;  // then the samples have a set size
  // A copy of a candidate cannot raise the largest score, and this weight is lost in any sum.
  const size_t count = round_size(batch->candidates.size());
  batch->candidates.resize(count, batch->candidates.back());
  batch->inverse_probs.resize(count, FLT_MIN);
  add_empty_rows(count, &batch->positions_of_targets);
}

void DeviceMinibatch::upload(const Minibatch& unpadded) {
  const bool pads = inputs.device().traits().steady_sizes && !unpadded.candidates.empty();
  padding_words = 0;
  if (pads) pad(&(padded_ = unpadded));
  const Minibatch& batch = pads ? padded_ : unpadded;
  shape = batch.shape;
  groups = batch.groups;
  active_words.upload(batch.active_words);
  inputs.upload(batch.inputs);
  candidates.upload(batch.candidates);
  targets.upload(batch.targets);
  inverse_probs.upload(batch.inverse_probs);
  weights.upload(batch.weights);
  positions_of_targets.upload(batch.positions_of_targets);
  positions_of_inputs.upload(batch.positions_of_inputs);
  candidates_of_words.upload(batch.candidates_of_words);
  if (batch.constant_features && batch.constant_features == constant_features_) return;
  constant_features_ = batch.constant_features;
  active_features.upload(batch.active_features);
  words_of_features.upload(batch.words_of_features);
}

}  // namespace buna
