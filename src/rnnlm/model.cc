#include "rnnlm/model.h"

#include "base/error.h"
#include "nnet/packing.h"

namespace buna {
namespace {

// As Model::first_state has it, or -1 if it cannot.
int64_t state_size_of(const Network& network) {
  int64_t size = network.output_dim();
  bool delays = network.ngrams.order > 1;
  const auto note_delay = [&](const Term& term) { delays |= term.delay > 0; };
  for (const Layer& layer : network.layers) {
    const LayerShape shape = network.shape(layer);
    size += shape.cell_dim;
    delays |= shape.is_recurrent();
    for_each_term(layer.input, note_delay);
  }
  for_each_term(network.output, note_delay);
  return delays ? -1 : size;
}

}  // namespace

const Vocabulary& Model::words() const {
  BUNA_ASSERT(vocabulary.has_value());
  return *vocabulary;  // NOLINT(bugprone-unchecked-optional-access)
}

void Model::look_up_input(int32_t input, float* out) const {
  const int32_t ngram = input - vocab_size();
  if (ngram < 0) return embedding.look_up(input, out);
  embedding.look_up(network.ngrams.last_word(ngram), out);
  network.ngrams.add_vector(ngram, 1, out);
}

void Model::look_up_output(int32_t word, float* out) const {
  if (output_weights) return unpack_output(*output_weights, word, out);
  output_vectors().look_up(word, out);
  if (!output_bias.empty()) out[output_vectors().table.cols] = output_bias[word];
}

void Model::validate() const {
  network.validate();
  network.ngrams.validate(network.input_dim, vocab_size());
  const int reads = embedding.table.cols, scores = output_vectors().table.cols;
  if (network.input_dim != reads || network.output_dim() != scores) {
    fail("the network takes {} values and gives {}, but the words' vectors have {} and {}",
         network.input_dim, network.output_dim(), reads, scores);
  }
  const auto require_words = [&](const char* part, int64_t count) {
    if (count == vocab_size()) return;
    fail("the embedding has {} words, but the {} {}", vocab_size(), part, count);
  };
  require_words("output table", output_vectors().vocab_size());
  if (!output_bias.empty()) require_words("output bias", static_cast<int64_t>(output_bias.size()));
  if (output_weights) {
    require_words("output weights", output_weights->outputs);
    if (output_weights->inputs != scores || !output_weights->quantized()) {
      fail("the output weights are not {} wide, in 8 bits", scores);
    }
  }
  if (!first_state.empty() && static_cast<int64_t>(first_state.size()) != state_size_of(network)) {
    fail("the first state does not fit the network");
  }
  if (!vocabulary) return;
  require_words("vocabulary", vocabulary->size());
  if (bos != vocabulary->bos() || eos != vocabulary->eos()) {
    fail("the start and end ids contradict the vocabulary");
  }
}

void compact(Model& model, bool int8) {
  model.embedding.compact(int8);
  if (model.output_table) model.output_table->compact(int8);
  pack(model.network);
  if (!int8) return;
  if (PackedTable& table = model.network.ngrams.vectors; table.rows > 0) table = quantize(table);
  for (Tensor* tensor : model.network.tensors()) {
    for (PackedWeights& piece : tensor->pieces) piece = quantize(piece);
  }
}

}  // namespace buna
