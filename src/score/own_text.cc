#include "score/own_text.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/random.h"
#include "nnet/layers/feed_forward.h"
#include "score/scorer.h"
#include "score/tree_executor.h"

namespace buna {
namespace {

// By the place of the weights' bias, which copies share. The output layer's is null.
using InputMoments = std::map<const float*, ColumnMoments>;

// Notes what each product is given.
class WatchedArithmetic final : public Arithmetic {
 public:
  WatchedArithmetic(const Model& model, InputMoments& moments)
      : inner_(cpu_arithmetic(model)()), moments_(moments) {}

  Device& device() override { return inner_->device(); }
  std::unique_lock<std::mutex> lock() override { return inner_->lock(); }
  int batch_size() const override { return inner_->batch_size(); }
  void look_up(Span<const int32_t> words, View out) override { inner_->look_up(words, out); }
  void look_up_outputs(Span<const int32_t> words, View out) override {
    inner_->look_up_outputs(words, out);
  }

  void affine(const PackedWeights& weights, ConstView x, bool accumulate, View out) override {
    moments_[weights.bias.data()].add(x);
    inner_->affine(weights, x, accumulate, out);
  }
  void log_normalizers(ConstView outputs, float* out, View scores) override {
    moments_[nullptr].add(outputs);
    inner_->log_normalizers(outputs, out, scores);
  }

 private:
  std::unique_ptr<Arithmetic> inner_;
  InputMoments& moments_;
};

std::vector<float> first_state_of(const Model& model) {
  const std::unique_ptr<Arithmetic> arithmetic = cpu_arithmetic(model)();
  return TreeExecutor(model, *arithmetic).compute_first_state();
}

// What all words' vectors have in common changes no probability, and so need take no bits.
PackedWeights centred_output_weights(const Model& model) {
  Matrix vectors = model.output_vectors().all(), bias(vectors.rows(), 1);
  ColumnMoments columns;
  columns.add(vectors.view());
  const std::vector<float> means = columns.means();
  for (int word = 1; word < vectors.rows(); ++word) {
    for (int c = 0; c < vectors.cols(); ++c) vectors(word, c) -= means[c];
  }
  bias(0, 0) = Model::kImpossible;
  return pack_weights(vectors.view(), bias.view());
}

// Quantizes the network's weights for the inputs that they meet. Returns the moments of its
// outputs.
ColumnMoments balance_network(Model& model) {
  compact(model, /*int8=*/false);
  InputMoments moments;
  const ScoringModel watched(model, [&](const Model& own) {
    return ArithmeticFactory([&] { return std::make_unique<WatchedArithmetic>(own, moments); });
  });
  estimate_log_unigram(watched);
  for (Tensor* tensor : model.network.tensors()) {
    for (PackedWeights& piece : tensor->pieces) {
      if (piece.inputs > 0) piece = quantize(piece, moments.at(piece.bias.data()));
    }
  }
  return moments.at(nullptr);
}

// Such a layer is mostly zeros, with a few large values.
bool has_bare_relu(const Network& network) {
  return std::any_of(network.layers.begin(), network.layers.end(), [](const Layer& layer) {
    const auto* kind = layer.as<FeedForwardKind>();
    return kind && !kind->target_rms &&
           (kind->nonlinearity == Nonlinearity::kRelu ||
            kind->nonlinearity == Nonlinearity::kSquaredRelu);
  });
}

}  // namespace

std::vector<float> estimate_log_unigram(const ScoringModel& model) {
  constexpr size_t kTexts = 32, kLength = 64;
  const size_t size = model.vocab_size();
  Scorer scorer(model);
  Random random(1);
  std::vector<HistoryId> histories(kTexts, Scorer::start());
  std::vector<float> rows(kTexts * size), mean(size, 1e-12F);
  for (size_t step = 0; step < kLength; ++step) {
    scorer.distributions(histories, rows);
    for (size_t text = 0; text < kTexts; ++text) {
      double left = random.uniform();
      int32_t drawn = model.eos();
      for (size_t id = 1; id < size; ++id) {
        const float probability = std::exp(rows[text * size + id]);
        mean[id] += probability / (kTexts * kLength);
        if (left >= 0 && left < probability) drawn = static_cast<int32_t>(id);
        left -= probability;
      }
      histories[text] =
          drawn == model.eos() ? Scorer::start() : scorer.successor(histories[text], drawn);
    }
  }
  for (float& value : mean) value = std::log(value);
  return mean;
}

void quantize_pretrained(Model& model) {
  // A transformer's first state has values thousands of times those of any other, and all attend to
  // it. So it is neither rounded, nor counted among the inputs.
  model.first_state = SharedArray<float>(first_state_of(model));
  const ColumnMoments outputs = balance_network(model);
  model.output_weights = quantize(centred_output_weights(model), outputs);
  model.output_table.reset();
  model.embedding.compact(/*int8=*/true);
}

void quantize(Model& model) {
  if (model.is_pretrained() && !model.output_weights) quantize_pretrained(model);
  if (has_bare_relu(model.network) && !model.embedding.table.quantized()) balance_network(model);
  compact(model, /*int8=*/true);
}

}  // namespace buna
