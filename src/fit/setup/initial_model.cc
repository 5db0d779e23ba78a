#include "fit/setup/initial_model.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/random.h"
#include "nnet/config/xconfig.h"
#include "nnet/layers/dropout.h"
#include "nnet/layers/feed_forward.h"
#include "nnet/layers/lstm.h"
#include "text/features/feature_choice.h"
#include "text/features/feature_matrix.h"
#include "text/words/unigram.h"

namespace buna {

namespace {

constexpr int kConstantColumn = 0, kBiasColumn = 1, kSpecialColumns = 2;
// The bias column holds 1 + log(p) / kBiasGain, which is as large as the other columns, and the
// output that meets it starts at kBiasGain.
constexpr float kBiasGain = 10;
// For the symbols that are never predicted.
constexpr double kLeastProbability = 1e-9;
constexpr int kMaxWordFeatures = 100'000;
constexpr double kNgramScale = 0.25;
constexpr double kInitialRange = 0.1;

// Adam moves every row of the table equally fast, so a feature's scale sets its share of a word's
// learning. Kaldi's scales, made for SGD, would all but freeze the frequent words.
std::vector<Feature> fit_features(const Vocabulary& vocabulary, const std::vector<double>& counts,
                                  const std::vector<double>& unigram) {
  FeatureOptions options;
  options.use_constant_feature = true;
  options.include_length_feature = false;
  options.max_feature_rms = 0.05;
  options.min_ngram_order = 3;
  options.max_ngram_order = 4;
  const auto seen = std::count_if(counts.begin(), counts.end(), [](double n) { return n > 0; });
  options.top_word_features = static_cast<int>(std::min<int64_t>(seen, kMaxWordFeatures));
  for (const int32_t id :
       {vocabulary.bos(), vocabulary.eos(), vocabulary.brk(), vocabulary.unk()}) {
    options.special_words.emplace_back(vocabulary.word(id));
  }
  std::vector<Feature> features = choose_features(vocabulary, unigram, options);
  for (Feature& feature : features) {
    if (feature.kind == FeatureKind::kConstant || feature.kind == FeatureKind::kUnigram) continue;
    const bool whole = feature.kind == FeatureKind::kWord || feature.kind == FeatureKind::kSpecial;
    feature.scale = whole ? 1 : kNgramScale;
  }
  return features;
}

float uniform(Random& random, double bound) {
  return static_cast<float>((2 * random.uniform() - 1) * bound);
}

Matrix initial_table(const Vocabulary& vocabulary, const InitialModel& model, int dim,
                     Random& random) {
  const auto bias_of = [&](int32_t word) {
    return 1 + std::log(std::max(model.unigram[word], kLeastProbability)) / kBiasGain;
  };
  const std::vector<Feature>& features = model.features;
  Matrix table(static_cast<int>(features.size()), dim);
  // What the constant feature, which is the first, puts in the bias column.
  double shared_bias = 1;
  for (int f = 0; f < table.rows(); ++f) {
    if (features[f].kind != FeatureKind::kUnigram) continue;
    table(f, kBiasColumn) = static_cast<float>(1 / (kBiasGain * features[f].scale));
    shared_bias -= features[f].offset * table(f, kBiasColumn);
  }
  table(0, kConstantColumn) = static_cast<float>(1 / features[0].scale);
  table(0, kBiasColumn) = static_cast<float>(shared_bias / features[0].scale);

  for (int f = 0; f < table.rows(); ++f) {
    const FeatureKind kind = features[f].kind;
    if (kind == FeatureKind::kSpecial) {
      table(f, kBiasColumn) =
          static_cast<float>(bias_of(vocabulary.find(features[f].text)) - shared_bias);
    }
    if (kind != FeatureKind::kSpecial && kind != FeatureKind::kWord) continue;
    for (int c = kSpecialColumns; c < dim; ++c) table(f, c) = uniform(random, kInitialRange);
  }
  return table;
}

Matrix& output_weights(Network& network) { return network.layers.back().tensors.front().values; }

bool ends_in_affine(const Network& network) {
  const auto* last = network.layers.empty() ? nullptr : network.layers.back().as<FeedForwardKind>();
  return last && last->outputs > 0 && last->has_bias && !last->activates();
}

// Kaldi draws biases and peepholes with deviation 1, which saturates gates, and repairs the units
// afterwards. These start small instead, and need no repair. Dropout is made inverted, so that
// scoring does not depend on a proportion that the schedule changes.
void adapt_layers(Network& network) {
  for (Layer& layer : network.layers) {
    for_each_form(layer, network.shape(layer), [&](const TensorForm& form, Span<Tensor> tensors) {
      for (Tensor& tensor : tensors) {
        Matrix& values = tensor.values;
        for (int r = 0; form.bias && r < form.rows; ++r) values(r, values.cols() - 1) = 0;
        if (layer.as<LstmKind>() && !form.is_weights()) values = Matrix(form.rows, form.cols);
      }
    });
    if (const auto* dropout = layer.as<DropoutKind>()) {
      layer.kind = std::make_shared<DropoutKind>(dropout->mask, dropout->proportion, true);
    }
  }
}

void start_output_layer(Network& network) {
  Matrix& weights = output_weights(network);
  const int inputs = weights.cols() - 1;
  const std::vector<float>& values = weights.values();
  // An output layer of zeros would pass no gradient down at first.
  if (std::all_of(values.begin(), values.end(), [](float x) { return x == 0; })) {
    const auto first_source = [&](const Layer& layer) {
      return layer.input.front().front().source;
    };
    int below = first_source(network.layers.back());
    while (below >= 0 && network.layers[below].as<DropoutKind>()) {
      below = first_source(network.layers[below]);
    }
    // Feed-forward layers give values several times as large as a recurrent one's or the
    // embedding's.
    const bool large = below >= 0 && !network.shape(network.layers[below]).is_recurrent();
    for (int r = 0; r < weights.rows(); ++r) weights(r, r % inputs) = large ? 0.2F : 1;
  }
  for (const int r : {kConstantColumn, kBiasColumn}) std::fill_n(weights.row(r), inputs, 0.F);
  weights(kConstantColumn, inputs) = -kBiasGain;
  weights(kBiasColumn, inputs) = kBiasGain;
}

}  // namespace

Network parse_fit_xconfig(const std::string& xconfig, const std::string& name, uint64_t seed) {
  Network network = parse_xconfig(xconfig, name, seed);
  if (!ends_in_affine(network)) fail("{}: the last layer must be an output-layer", name);
  if (network.output_dim() != network.input_dim || network.input_dim <= kSpecialColumns) {
    fail("{}: the input has dimension {} and the output {}; they must be equal, and above {}", name,
         network.input_dim, network.output_dim(), kSpecialColumns);
  }
  return network;
}

InitialModel make_initial_model(const Vocabulary& vocabulary, const std::vector<double>& counts,
                                const std::string& xconfig, const std::string& xconfig_name,
                                uint64_t seed) {
  InitialModel model;
  model.network = parse_fit_xconfig(xconfig, xconfig_name, mix(seed, 0));
  adapt_layers(model.network);
  start_output_layer(model.network);

  model.unigram = unigram_probs(vocabulary, counts);
  model.features = fit_features(vocabulary, counts, model.unigram);
  model.embedding.word_features =
      make_word_features(vocabulary, model.features, model.unigram, {"#0"});
  Random random(mix(seed, 1));
  model.embedding.table = initial_table(vocabulary, model, model.network.input_dim, random);
  return model;
}

bool finds_constant_column(const Network& network, const EmbeddingSpec& embedding) {
  constexpr float kTolerance = 0.01F;  // feature values have three digits
  const Term* output = only_term(network.output);
  if (!ends_in_affine(network) || !output ||
      output->source + 1 != static_cast<int>(network.layers.size())) {
    return false;
  }
  const ConstView first = embedding.table.view().col_range(kConstantColumn, 1);
  const Matrix column =
      embedding.word_features ? word_embedding(*embedding.word_features, first) : Matrix(first);
  return std::all_of(column.values().begin() + 1, column.values().end(),
                     [](float x) { return std::abs(x - 1) < kTolerance; });
}

void shift_scores(Network& network, float amount) {
  Matrix& weights = output_weights(network);
  weights(kConstantColumn, weights.cols() - 1) += amount;
}

}  // namespace buna
