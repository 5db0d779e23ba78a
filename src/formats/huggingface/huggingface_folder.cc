#include "formats/huggingface/huggingface_folder.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "formats/directory/model_directory.h"
#include "formats/huggingface/transformer_config.h"
#include "formats/huggingface/weight_files.h"
#include "io/line_reader.h"
#include "nnet/layers/feed_forward.h"
#include "nnet/layers/layer_norm.h"
#include "nnet/layers/positions.h"
#include "nnet/layers/rms_norm.h"
#include "text/tokenizer/tokenizer.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

constexpr const char* kConfigFile = "config.json";
constexpr const char* kTokenizerFile = "tokenizer.json";

void append_rows(const Matrix& more, Matrix& rows) {
  std::vector<float> values = std::move(rows.values());
  values.insert(values.end(), more.values().begin(), more.values().end());
  rows = Matrix(rows.rows() + more.rows(), more.cols(), std::move(values));
}

Matrix transposed(const Matrix& matrix) {
  constexpr int kBand = 16;  // of rows, which so fill whole cache lines of the result
  Matrix result(matrix.cols(), matrix.rows());
  for (int first = 0; first < matrix.rows(); first += kBand) {
    const int end = std::min(first + kBand, matrix.rows());
    for (int c = 0; c < matrix.cols(); ++c) {
      for (int r = first; r < end; ++r) result(c, r) = matrix(r, c);
    }
  }
  return result;
}

// Each block normalizes the sum of all that came before it, and adds its own values to that sum.
class TransformerReader {
 public:
  TransformerReader(const TransformerConfig& config, WeightFiles& files)
      : config_(config), files_(files), network_{config.dim} {}

  Network read() && {
    if (config_.is_gpt2) add_positions();
    for (int block = 0; block < config_.blocks; ++block) {
      config_.is_gpt2 ? add_gpt2_block(fmt::format("h.{}.", block))
                      : add_llama_block(fmt::format("layers.{}.", block));
    }
    network_.output = {{Term{add_norm(config_.is_gpt2 ? "ln_f" : "norm")}}};
    return std::move(network_);
  }

 private:
  struct Linear {
    std::string name;
    int outputs;
  };

  template <typename Kind>
  int add(const std::string& name, const Kind& kind, InputPart input, std::vector<Tensor> tensors) {
    return network_.add(
        {name, {std::move(input)}, std::make_shared<Kind>(kind), std::move(tensors)});
  }

  // One above the other. They are packed at once, so that a large model is never held twice.
  Tensor weights(const std::vector<Linear>& parts, int inputs, bool has_bias) {
    Matrix all, biases;
    for (const auto& [name, outputs] : parts) {
      append_rows(config_.is_gpt2 ? transposed(files_.take(name + ".weight", {inputs, outputs}))
                                  : files_.take(name + ".weight", {outputs, inputs}),
                  all);
      if (has_bias) append_rows(transposed(files_.take(name + ".bias", {outputs})), biases);
    }
    return {parts[0].name, {}, {pack_weights(all.view(), biases.view())}};
  }

  void add_positions() {
    PositionsKind kind;
    kind.context = config_.attention.context;
    const Matrix table = files_.take("wpe.weight", {config_.positions, config_.dim});
    sum_ = add("wpe", kind, {{sum_}}, {{"wpe", Matrix(table.view().row_range(0, kind.context))}});
  }

  int add_norm(const std::string& name) {
    Tensor tensor{name, files_.take(name + ".weight", {config_.dim})};
    const auto add_kind = [&](auto kind) {
      kind.epsilon = config_.epsilon;
      return add(name, kind, {{sum_}}, {tensor});
    };
    if (!config_.is_gpt2) return add_kind(RmsNormKind());
    append_rows(files_.take(name + ".bias", {config_.dim}), tensor.values);
    return add_kind(LayerNormKind());
  }

  template <typename Kind>
  void add_branch(const std::string& norm, const std::string& name, const Kind& kind,
                  std::vector<Tensor> tensors) {
    const int branch = add(name, kind, {{add_norm(norm)}}, std::move(tensors));
    sum_ = add(name + ".sum", FeedForwardKind(), {{sum_}, {branch}}, {});
  }

  void add_gpt2_block(const std::string& block) {
    const int dim = config_.dim, hidden = config_.perceptron.hidden_dim;
    add_branch(block + "ln_1", block + "attn", config_.attention,
               {weights({{block + "attn.c_attn", 3 * dim}}, dim, true),
                weights({{block + "attn.c_proj", dim}}, dim, true)});
    add_branch(block + "ln_2", block + "mlp", config_.perceptron,
               {weights({{block + "mlp.c_fc", hidden}}, dim, true),
                weights({{block + "mlp.c_proj", dim}}, hidden, true)});
  }

  void add_llama_block(const std::string& block) {
    const int dim = config_.dim, hidden = config_.perceptron.hidden_dim;
    const int queries = config_.attention.query_dim(), keys = config_.attention.key_dim();
    const std::string attention = block + "self_attn", mlp = block + "mlp";
    const std::vector<float>& frequencies = config_.frequencies;
    add_branch(block + "input_layernorm", attention, config_.attention,
               {weights({{attention + ".q_proj", queries},
                         {attention + ".k_proj", keys},
                         {attention + ".v_proj", keys}},
                        dim, config_.has_query_bias),
                weights({{attention + ".o_proj", dim}}, queries, config_.has_mixing_bias),
                {attention + ".frequencies",
                 Matrix(1, static_cast<int>(frequencies.size()), frequencies)}});
    add_branch(block + "post_attention_layernorm", mlp, config_.perceptron,
               {weights({{mlp + ".gate_proj", hidden}, {mlp + ".up_proj", hidden}}, dim,
                        config_.has_perceptron_bias),
                weights({{mlp + ".down_proj", dim}}, hidden, config_.has_perceptron_bias)});
  }

  const TransformerConfig& config_;
  WeightFiles& files_;
  Network network_;
  int sum_ = Term::kNetworkInput;
};

// By row, and so after one of zeros.
WordVectors read_table(WeightFiles& files, const std::string& name,
                       const TransformerConfig& config) {
  Matrix rows(1, config.dim);
  append_rows(files.take(name, {config.tokens, config.dim}), rows);
  return {pack_table(std::move(rows))};
}

}  // namespace

bool is_huggingface_folder(const std::string& path) {
  std::error_code unreadable;
  return fs::exists(fs::path(path) / kConfigFile, unreadable) &&
         !fs::exists(fs::path(path) / model_file::kWords, unreadable);
}

Model read_huggingface_folder(const std::string& path) {
  const fs::path folder = path;
  std::string text = read_text(plain_path(folder / kConfigFile));
  const auto config =
      with_context(folder / kConfigFile, [&] { return TransformerConfig::parse(text); });
  if (!exists(folder / kTokenizerFile)) {
    fail("{} has no {}; the tokenizer's save_pretrained() writes one", path, kTokenizerFile);
  }
  text = read_text(plain_path(folder / kTokenizerFile));
  const auto tokenizer = with_context(folder / kTokenizerFile, [&] {
    return std::make_shared<const Tokenizer>(std::move(text), config.tokens);
  });

  WeightFiles files(folder, config.is_gpt2 ? "transformer." : "model.");
  Model model;
  model.embedding =
      read_table(files, config.is_gpt2 ? "wte.weight" : "embed_tokens.weight", config);
  if (const char* head = "lm_head.weight"; !config.ties_output || files.has(head)) {
    const Span<const float> own =
        model.output_table.emplace(read_table(files, head, config)).table.values;
    if (std::equal(own.begin(), own.end(), model.embedding.table.values.begin()))
      model.output_table.reset();
  }
  model.network = TransformerReader(config, files).read();
  files.finish();
  model.bos = config.start_token + 1;
  model.eos = config.end_token + 1;
  model.vocabulary.emplace(tokenizer, model.bos, model.eos);
  model.log_unigram = SharedArray<float>(tokenizer->guess_log_unigram());
  model.normalizes_itself = false;
  model.validate();
  return model;
}

}  // namespace buna
