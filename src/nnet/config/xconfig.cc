#include "nnet/config/xconfig.h"

#include <optional>
#include <utility>
#include <vector>

#include "io/fields.h"
#include "nnet/config/initialize.h"
#include "nnet/config/network_builder.h"

namespace buna {
namespace {

// Options of a layer that go to each of its trainable components.
constexpr std::string_view kTrainingOptions = "l2-regularize learning-rate-factor";
constexpr std::string_view kAffineOptions =
    "l2-regularize learning-rate-factor max-change param-stddev bias-stddev bias-mean "
    "orthonormal-constraint";

// What a name such as relu-renorm-dropout-layer asks for after the affine transform.
struct Stages {
  std::optional<Nonlinearity> activation;
  bool renorm = false, dropout = false;
};

std::optional<Stages> parse_stages(std::string_view kind) {
  const auto accept = [&](std::string_view word) {
    const bool found = starts_with(kind, word);
    if (found) kind.remove_prefix(word.size());
    return found;
  };
  Stages stages;
  if (accept("relu-")) {
    stages.activation = Nonlinearity::kRelu;
  } else if (accept("sigmoid-")) {
    stages.activation = Nonlinearity::kSigmoid;
  } else if (accept("tanh-")) {
    stages.activation = Nonlinearity::kTanh;
  } else if (!accept("affine-")) {
    return std::nullopt;
  }
  stages.renorm = accept("renorm-");
  stages.dropout = accept("dropout-");
  return kind == "layer" ? std::optional(stages) : std::nullopt;
}

// Makes the layers of one line.
class LayerMaker {
 public:
  LayerMaker(Settings& settings, std::string name, int input_dim, Random& random,
             int64_t most_parameters)
      : settings_(settings),
        name_(std::move(name)),
        input_dim_(input_dim),
        random_(random),
        most_parameters_(most_parameters) {}

  // Each layer reads the one before it.
  std::vector<LayerSpec> make(std::string_view kind) {
    if (const std::optional<Stages> stages = parse_stages(kind)) {
      add(name_, hidden(*stages));
      if (stages->dropout) add(name_ + ".dropout", dropout());
    } else if (kind == "lstm-layer" || kind == "lstmp-layer" || kind == "fast-lstm-layer" ||
               kind == "fast-lstmp-layer") {
      add(name_, lstm(starts_with(kind, "fast-"), ends_with(kind, "p-layer")));
    } else if (kind == "output-layer") {
      add(name_, output());
    } else if (kind == "linear-component") {
      add(name_, linear());
    } else if (kind == "renorm-component") {
      FeedForwardSpec renorm;
      renorm.target_rms = settings_.take("target-rms", 1.0F);
      add(name_, renorm);
    } else if (kind == "no-op-component") {
      add(name_, FeedForwardSpec());
    } else if (kind == "dropout-layer") {
      add(name_, dropout());
    } else {
      fail("unknown layer {}; docs/networks.md lists the layers", in_quotes(kind));
    }
    return std::move(layers_);
  }

 private:
  template <typename Kind>
  void add(const std::string& name, Kind kind) {
    layers_.push_back({name, {}, std::move(kind)});
  }

  // The options quoted in `key`, then those of `layer_options`, then `defaults`.
  Settings nested(const std::string& key, const char* fallback, const Settings& layer_options,
                  std::string_view defaults = {}) {
    Settings options(settings_.take<std::string>(key, fallback));
    options.add_defaults(layer_options);
    options.add_defaults(Settings(defaults));
    return options;
  }

  static ComponentSpec named(std::string name, ComponentSpec component, const Settings& left) {
    left.finish();
    component.name = std::move(name);
    return component;
  }

  void check_size(int inputs, int outputs) const {
    if (int64_t{inputs} * outputs <= most_parameters_) return;
    fail("{} x {} weights are more than the model's file holds", outputs, inputs);
  }

  ComponentSpec affine(const std::string& name, Settings options, int inputs, int outputs) {
    check_size(inputs, outputs);
    return named(name, new_affine(options, inputs, outputs, true, random_), options);
  }

  FeedForwardSpec affine_layer(const std::string& name, std::string_view defaults) {
    const Settings options =
        nested("ng-affine-options", "", settings_.take_group(kAffineOptions), defaults);
    FeedForwardSpec layer;
    layer.affine = affine(name, options, input_dim_, settings_.require_dim("dim"));
    return layer;
  }

  FeedForwardSpec hidden(const Stages& stages) {
    const bool alone = !stages.activation && !stages.renorm && !stages.dropout;
    FeedForwardSpec layer = affine_layer(alone ? name_ : name_ + ".affine", "max-change=0.75");
    if (stages.activation) {
      layer.activation = {*stages.activation, take_self_repair(settings_, 1e-5F)};
    }
    if (stages.renorm) layer.target_rms = settings_.take("target-rms", 1.0F);
    return layer;
  }

  FeedForwardSpec output() {
    if (name_ != "output") fail("the output layer must have name=output");
    if (settings_.take("include-log-softmax", true)) {
      fail("the output is an embedding, not a distribution: add include-log-softmax=false");
    }
    return affine_layer("output.affine", "max-change=1.5 param-stddev=0 bias-stddev=0");
  }

  FeedForwardSpec linear() {
    settings_.add_defaults(Settings("max-change=0.75"));
    FeedForwardSpec layer;
    layer.has_bias = false;
    const int dim = settings_.require_dim("dim");
    check_size(input_dim_, dim);
    layer.affine = new_linear(settings_, input_dim_, dim, random_);
    layer.affine->name = name_;
    return layer;
  }

  DropoutSpec dropout() {
    DropoutSpec layer;
    layer.proportion = settings_.take("dropout-proportion", layer.proportion);
    const bool per_dim = settings_.take("dropout-per-dim", false);
    const bool per_frame = settings_.take("dropout-per-frame", false);
    layer.inverted = settings_.take("dropout-inverted", per_dim);
    if (per_dim && (per_frame || !layer.inverted)) {
      fail("dropout-per-dim=true is always inverted, and never per frame");
    }
    if (per_dim) layer.mask = DropoutMask::kPerSequence;
    if (per_frame) layer.mask = DropoutMask::kPerFrame;
    return layer;
  }

  LstmSpec lstm(bool fast, bool projected) {
    LstmSpec layer;
    layer.fast = fast;
    const int cells = layer.cell_dim = layer.recurrent_dim = settings_.require_dim("cell-dim");
    int extra_outputs = 0;
    if (projected) {
      settings_.add_defaults(Settings(fmt::format("recurrent-projection-dim={}", cells / 4)));
      layer.recurrent_dim = settings_.require_dim("recurrent-projection-dim");
      extra_outputs = settings_.take("non-recurrent-projection-dim", layer.recurrent_dim);
      if (extra_outputs < 0 || extra_outputs > NetworkSpec::kMaxDim) {
        fail("non-recurrent-projection-dim must be from 0 to {}", NetworkSpec::kMaxDim);
      }
    }
    set_recurrence(layer);

    const Settings training = settings_.take_group(kTrainingOptions);
    const Settings options =
        nested("ng-affine-options", fast ? "max-change=1.5" : "max-change=0.75", training);
    const int inputs = input_dim_ + layer.recurrent_dim;
    if (fast) {
      layer.gates.push_back(affine(name_ + ".W_all", options, inputs, 4 * cells));
      add_fast_peepholes(layer, training);
    } else {
      for (const char* gate : {".W_i.xr", ".W_f.xr", ".W_c.xr", ".W_o.xr"}) {
        layer.gates.push_back(affine(name_ + gate, options, inputs, cells));
      }
      add_separate_peepholes(layer, training);
    }
    if (projected) {
      layer.projection = affine(name_ + (fast ? ".W_rp" : ".W_rp.m"), options, cells,
                                layer.recurrent_dim + extra_outputs);
    }
    return layer;
  }

  void set_recurrence(LstmSpec& layer) {
    const int delay = settings_.take("delay", -1);
    if (delay >= 0 || delay < -NetworkSpec::kMaxDelay) {
      fail("delay is {}, but must be from -{} to -1", delay, NetworkSpec::kMaxDelay);
    }
    Truncation truncation = take_truncation(settings_);
    truncation.recurrence_interval = layer.delay = -delay;
    if (const double decay_time = settings_.take("decay-time", -1.0F); decay_time >= 0) {
      if (decay_time <= layer.delay) fail("decay-time must be longer than the delay");
      truncation.scale = 1 - layer.delay / decay_time;
    }
    layer.cell_truncation = layer.recurrent_truncation = truncation;
  }

  void add_fast_peepholes(LstmSpec& layer, const Settings& training) {
    Settings options = nested("lstm-nonlinearity-options", "max-change=0.75", training);
    layer.peepholes.push_back(
        named(name_ + ".lstm_nonlin",
              new_lstm_nonlinearity(options, layer.cell_dim, layer.self_repair, random_), options));
  }

  void add_separate_peepholes(LstmSpec& layer, const Settings& training) {
    const Settings shared = nested("ng-per-element-scale-options", "max-change=0.75", training,
                                   "param-mean=0 param-stddev=1");
    for (const char* gate : {".w_i.c", ".w_f.c", ".w_o.c"}) {
      Settings options = shared;
      layer.peepholes.push_back(
          named(name_ + gate, new_scales(options, layer.cell_dim, true, random_), options));
    }
    const float scale = settings_.take("self-repair-scale-nonlinearity", 1e-5F);
    for (SelfRepairSpec& repair : layer.self_repair) repair.scale = scale;
  }

  Settings& settings_;
  std::string name_;
  int input_dim_;
  Random& random_;
  int64_t most_parameters_;
  std::vector<LayerSpec> layers_;
};

// Adds the layers of one line. The last is then known as `name`.
void add_line(NetworkBuilder& builder, std::string_view kind, Settings& settings,
              const std::string& name, NamedInput input, Random& random,
              int64_t most_parameters = INT64_MAX) {
  LayerMaker maker(settings, name, builder.dim(input), random, most_parameters);
  for (LayerSpec& layer : maker.make(kind)) {
    builder.add(name, input, std::move(layer));
    input = plain_input(name);
  }
}

}  // namespace

NetworkSpec parse_xconfig(std::string_view text, const std::string& file_name, uint64_t seed) {
  Random random(seed);
  std::optional<NetworkBuilder> builder;
  std::vector<std::string> names;
  bool has_output = false;
  for_each_config_line(text, file_name, [&](std::string_view kind, Settings& settings) {
    if (!builder && kind != "input") fail("expected `input name=input dim=...` first");
    const std::string name = settings.require_name("name");
    if (!builder) {
      if (name != "input") fail("the input must have name=input");
      builder.emplace(settings.require_dim("dim"));
    } else {
      if (kind == "input") fail("a network has only one input");
      if (has_output) fail("the output-layer must be the last");
      if (builder->has(name)) fail("an earlier layer is named {} too", name);
      add_line(*builder, kind, settings, name,
               parse_descriptor(settings.take("input", names.back()), names), random);
      has_output = kind == "output-layer";
    }
    names.push_back(name);
  });
  if (!builder || !has_output) fail("{}: there is no output-layer", file_name);
  return with_context(file_name, [&] { return builder->finish(plain_input("output")); });
}

NetworkSpec parse_xconfig_layer(std::string_view kind, Settings& settings, const std::string& name,
                                int input_dim, uint64_t seed, int64_t most_parameters) {
  Random random(seed);
  NetworkBuilder builder(input_dim);
  add_line(builder, kind, settings, name, plain_input("input"), random, most_parameters);
  return builder.finish(plain_input(name));
}

}  // namespace buna
