#include "formats/huggingface/transformer_config.h"

#include <algorithm>
#include <cmath>

#include "io/json_settings.h"
#include "nnet/network.h"

namespace buna {
namespace {

constexpr int kMostDim = 1 << 16, kMostHeads = 1024, kMostTokens = 1 << 22;
constexpr int kMostBlocks = (Network::kMaxLayers - 2) / 6;

void read_activation(const JsonSettings& file, const char* key, TransformerConfig& config) {
  file.allow(key, {"gelu_new", "gelu_pytorch_tanh", "silu", "swish"});
  config.perceptron.gelu = file.has(key) ? file.text(key)[0] == 'g' : config.is_gpt2;
}

// Defaults are those of the `transformers` library, which older files rely on.
void read_gpt2(const JsonSettings& file, TransformerConfig& config) {
  file.allow("scale_attn_weights", {true});
  file.allow("scale_attn_by_inverse_layer_idx", {false});
  config.dim = file.count("n_embd", 1, kMostDim, 768);
  config.blocks = file.count("n_layer", 1, kMostBlocks, 12);
  config.positions = file.count("n_positions", LayerShape::kLeastContext, INT32_MAX, 1024);
  config.epsilon = file.positive("layer_norm_epsilon", 1e-5F);
  AttentionKind& attention = config.attention;
  attention.key_heads = attention.heads = file.count("n_head", 1, kMostHeads, 12);
  if (config.dim % attention.heads != 0) fail("n_head does not divide n_embd");
  attention.head_dim = config.dim / attention.heads;
  config.perceptron.hidden_dim = file.count("n_inner", 1, Network::kMaxDim, 4 * config.dim);
  read_activation(file, "activation_function", config);
}

// Llama 3 slows the long waves by `factor`, keeps the short ones, and blends those between.
float slowed(float frequency, const JsonSettings& rope) {
  const float low = rope.positive("low_freq_factor"), high = rope.positive("high_freq_factor");
  if (high <= low) rope.refuse("high_freq_factor", "is not above low_freq_factor");
  const double waves = rope.positive("original_max_position_embeddings") * frequency / (2 * M_PI);
  const double kept = std::clamp((waves - low) / (high - low), 0.0, 1.0);
  return static_cast<float>(frequency * (kept + (1 - kept) / rope.positive("factor")));
}

std::vector<float> rotary_frequencies(const JsonSettings& file, int head_dim) {
  const nlohmann::json none = nlohmann::json::object();
  const char* key = file.has("rope_scaling") ? "rope_scaling" : "rope_parameters";
  const JsonSettings rope = file.has(key) ? file.part(key) : JsonSettings(none);
  const char* type = rope.has("rope_type") ? "rope_type" : "type";
  rope.allow(type, {"default", "linear", "llama3"});
  for (const JsonSettings* place : {&file, &rope}) place->allow("partial_rotary_factor", {1});
  file.allow("rope_interleaved", {false});
  const float base = rope.positive("rope_theta", file.positive("rope_theta", 1e4F));
  std::vector<float> frequencies;
  for (int i = 0; i < head_dim / 2; ++i) {
    auto frequency = static_cast<float>(std::pow(double{base}, -2.0 * i / head_dim));
    if (rope[type] == "linear") frequency /= rope.positive("factor");
    if (rope[type] == "llama3") frequency = slowed(frequency, rope);
    if (frequency > 1) fail("rope_theta and the factor of {} must be at least 1", key);
    frequencies.push_back(frequency);
  }
  return frequencies;
}

void read_llama(const JsonSettings& file, bool is_qwen2, TransformerConfig& config) {
  file.allow("use_sliding_window", {false});
  for (const nlohmann::json& type : file["layer_types"]) {
    if (type != "full_attention") fail("layer_types has {}, which is not supported", type.dump());
  }
  config.dim = file.count("hidden_size", 1, kMostDim);
  config.blocks = file.count("num_hidden_layers", 1, kMostBlocks);
  config.positions = file.count("max_position_embeddings", LayerShape::kLeastContext, INT32_MAX,
                                is_qwen2 ? 32768 : 2048);
  config.epsilon = file.positive("rms_norm_eps", 1e-6F);
  AttentionKind& attention = config.attention;
  attention.heads = file.count("num_attention_heads", 1, kMostHeads);
  attention.key_heads = file.count("num_key_value_heads", 1, kMostHeads, attention.heads);
  attention.head_dim = file.count("head_dim", 1, kMostHeads, config.dim / attention.heads);
  attention.rotary = true;
  config.frequencies = rotary_frequencies(file, attention.head_dim);
  config.perceptron.hidden_dim = file.count("intermediate_size", 1, Network::kMaxDim);
  config.perceptron.gated = true;
  read_activation(file, "hidden_act", config);
  config.has_mixing_bias = !is_qwen2 && file.flag("attention_bias", false);
  config.has_query_bias = is_qwen2 || config.has_mixing_bias;
  config.has_perceptron_bias = !is_qwen2 && file.flag("mlp_bias", false);
}

// A model that has no start token has learnt that texts follow its end token.
void read_tokens(const JsonSettings& file, TransformerConfig& config) {
  const auto usual = [&](int value) {
    return config.is_gpt2 ? std::optional(value) : std::nullopt;
  };
  config.tokens = file.count("vocab_size", 1, kMostTokens, usual(50257));
  const nlohmann::json& ends = file["eos_token_id"];
  const nlohmann::json first_end{
      {"eos_token_id", ends.is_array() && !ends.empty() ? ends[0] : ends}};
  const int last = config.tokens - 1;
  config.end_token = JsonSettings(first_end).count("eos_token_id", 0, last, usual(last));
  config.start_token = file.count("bos_token_id", 0, last, config.end_token);
}

}  // namespace

TransformerConfig TransformerConfig::parse(std::string_view json) {
  const nlohmann::json root = JsonSettings::parse(json);
  const JsonSettings file(root);
  file.allow("model_type", {"gpt2", "llama", "qwen2"});
  const std::string& type = file.text("model_type");
  for (const nlohmann::json& name : file["architectures"]) {
    if (name == "GPT2LMHeadModel" || name == "LlamaForCausalLM" || name == "Qwen2ForCausalLM")
      continue;
    fail("architectures has {}, which is not supported", name.dump());
  }
  for (const char* key : {"auto_map", "quantization_config"}) file.allow(key, {});
  file.allow("add_cross_attention", {false});
  file.allow("is_causal", {true});

  TransformerConfig config;
  config.is_gpt2 = type == "gpt2";
  config.is_gpt2 ? read_gpt2(file, config) : read_llama(file, type == "qwen2", config);
  config.attention.context = std::min(config.positions, LayerShape::kMostContext);
  check_fields(config.attention.fields());
  config.attention.shape(config.dim);
  config.ties_output = file.flag("tie_word_embeddings", config.is_gpt2);
  read_tokens(file, config);
  return config;
}

}  // namespace buna
