#include "rnnlm/model.h"

#include "base/error.h"
#include "nnet/packing.h"

namespace buna {

const Vocabulary& Model::words() const {
  BUNA_ASSERT(vocabulary.has_value());
  return *vocabulary;  // NOLINT(bugprone-unchecked-optional-access)
}

void Model::look_up_output(int32_t word, float* out) const {
  output_vectors().look_up(word, out);
  if (!output_bias.empty()) out[output_vectors().table.cols] = output_bias[word];
}

void Model::validate() const {
  network.validate();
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
  for (Tensor* tensor : model.network.tensors()) {
    for (PackedWeights& piece : tensor->pieces) piece = quantize(piece);
  }
}

}  // namespace buna
