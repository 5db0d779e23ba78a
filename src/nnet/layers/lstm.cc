#include "nnet/layers/lstm.h"

#include "io/fields.h"
#include "nnet/config/xconfig_line.h"
#include "nnet/sequence_layer.h"

namespace buna {
namespace {

constexpr int kGateCount = 4, kTanhGate = 2;
constexpr int kPeepholeGates[] = {0, 1, 3};

std::vector<SelfRepairer::Row> repair_rows(const LstmKind& kind) {
  std::vector<SelfRepairer::Row> rows;
  for (int row = 0; row <= kGateCount; ++row) {
    const bool tanh = row == kTanhGate || row == kGateCount;
    rows.push_back({tanh ? Nonlinearity::kTanh : Nonlinearity::kSigmoid, kind.self_repair[row]});
  }
  return rows;
}

// Only the recurrence goes step by step: the input's product and every parameter gradient are
// single products over all steps.
class LstmLayer final : public SequenceLayer {
 public:
  LstmLayer(SequenceParts&& parts, const LstmKind& kind)
      : SequenceLayer(std::move(parts)),
        kind_(kind),
        peepholes_(tensors_[LstmKind::kPeepholes]),
        op_(kind.operation()),
        cells_(device_, kind.cell_dim),
        gates_(device_),
        hidden_(device_),
        repairer_(device_, parameters_, repair_rows(kind), kind.cell_dim,
                  kind.fast ? peepholes_.first_group : SlopeStatistics::kNoGroup) {
    cells_.keep_history(kind.delay);
    op_.peepholes = peepholes_.values;
    if (kind.projection_dim > 0) op_.projection = tensors_[LstmKind::kProjection].values;
  }

  void forward(const ForwardPass& pass) override {
    cells_.begin(pass.shape, pass.continued);
    op_.steps = pass.shape.steps;
    op_.sequences = pass.shape.sequences;
    op_.gates = gates_.resize(pass.shape.positions(), kGateCount * kind_.cell_dim);
    op_.cells = cells_.with_history(kind_.delay);
    op_.outputs = output_.with_history(kind_.delay);
    if (kind_.projection_dim > 0) op_.hidden = hidden_.resize(op_.gates.rows, kind_.cell_dim);
    read_input(op_.gates);
    op_.recurrent_weights = recurrent_weights(pass, LstmKind::kGates);
    device_.run(op_);
  }

  void backward(const ForwardPass& pass, GradientObserver& observer) override {
    Backward op{op_};
    op.output_gradient = output_.gradient();
    observe_slopes();
    // Kaldi tosses self-repair's coin at every time step here, which averages out.
    op.repair = repairer_.terms(nullptr, seed_);
    device_.run(op);

    differentiate_input(pass, op.gates, observer,
                        {output_.values(kind_.delay).col_range(0, kind_.recurrent_dim),
                         kind_.recurrent_truncation.scale});
    differentiate_peepholes(observer);
    if (kind_.projection_dim == 0) return;
    differentiate_weights(pass, LstmKind::kProjection, other_input_.assign(op.hidden, true),
                          op.output_gradient, observer);
  }

 private:
  View gate(int index) const { return op_.gates.col_range(index * kind_.cell_dim, kind_.cell_dim); }

  void observe_slopes() {
    for (int g = 0; g < kGateCount; ++g) {
      repairer_.observe(
          g, {g == kTanhGate ? Summand::kTanhSlope : Summand::kSigmoidSlope, gate(g), {}});
    }
    repairer_.observe(kGateCount, {Summand::kTanhSlopeAtInput, cells_.values(), {}});
  }

  void differentiate_peepholes(GradientObserver& observer) {
    for (int p = 0; p < 3; ++p) {
      const bool output_gate = p == 2;  // which sees this step's cell, not the earlier one
      const View cells = cells_.values(output_gate ? 0 : kind_.delay);
      const View gradient = gate(kPeepholeGates[p]);
      device_.run(ColumnSums{Summand::kProduct, gradient, peepholes_.gradient.row_range(p, 1),
                             cells, output_gate ? 1 : op_.carry_scale()});
      if (kind_.fast) continue;
      observer.gradient_ready(peepholes_.first_group + p, other_input_.assign(cells), gradient);
    }
    if (kind_.fast) observer.gradient_ready(peepholes_.first_group, {}, {});
  }

  const LstmKind& kind_;
  const Parameters::Stack& peepholes_;
  Lstm op_;
  Sequence cells_;
  DeviceMatrix gates_, hidden_;
  Spliced other_input_;
  SelfRepairer repairer_;
};

void take_recurrence(Settings& settings, bool projected, LstmKind& kind) {
  kind.cell_dim = kind.recurrent_dim = settings.require_dim("cell-dim");
  if (projected) {
    settings.add_defaults(Settings(fmt::format("recurrent-projection-dim={}", kind.cell_dim / 4)));
    kind.recurrent_dim = settings.require_dim("recurrent-projection-dim");
    const int others = settings.take("non-recurrent-projection-dim", kind.recurrent_dim);
    if (others < 0 || others > Network::kMaxDim) {
      fail("non-recurrent-projection-dim must be from 0 to {}", Network::kMaxDim);
    }
    kind.projection_dim = kind.recurrent_dim + others;
  }
  const int delay = settings.take("delay", -1);
  if (delay >= 0 || delay < -Network::kMaxDelay) {
    fail("delay is {}, but must be from -{} to -1", delay, Network::kMaxDelay);
  }
  Truncation truncation = take_truncation(settings);
  truncation.recurrence_interval = kind.delay = -delay;
  if (const double decay_time = settings.take("decay-time", -1.0F); decay_time >= 0) {
    if (decay_time <= kind.delay) fail("decay-time must be longer than the delay");
    truncation.scale = 1 - kind.delay / decay_time;
  }
  kind.cell_truncation = kind.recurrent_truncation = truncation;
}

void add_truncation_fields(const std::string& prefix, const Truncation& rule, OptionFields& all) {
  all.insert(all.end(), {{prefix + "scale", &rule.scale, OptionField::kAboveZero},
                         {prefix + "clipping-threshold", &rule.clipping_threshold},
                         {prefix + "zeroing-threshold", &rule.zeroing_threshold},
                         {prefix + "zeroing-interval", &rule.zeroing_interval, 1},
                         {prefix + "recurrence-interval", &rule.recurrence_interval, 1}});
}

}  // namespace

LayerKind::Names LstmKind::names() const {
  return {"lstm", {"fast-lstm-layer", "fast-lstmp-layer", "lstm-layer", "lstmp-layer"}};
}

std::vector<Tensor> LstmKind::configure(XconfigLine& line) {
  fast = starts_with(line.type, "fast-");
  take_recurrence(line.settings, ends_with(line.type, "p-layer"), *this);
  const Settings training = line.take_training_options();
  const Settings affine =
      line.nested("ng-affine-options", fast ? "max-change=1.5" : "max-change=0.75", training);
  const int inputs = line.input_dim + recurrent_dim;
  std::vector<Tensor> tensors;
  if (fast) {
    tensors.push_back(line.affine(".W_all", affine, inputs, kGateCount * cell_dim));
    Settings options = line.nested("lstm-nonlinearity-options", "max-change=0.75", training);
    tensors.push_back(line.named(".lstm_nonlin",
                                 new_lstm_nonlinearity(options, cell_dim, self_repair, line.random),
                                 options));
  } else {
    for (const char* gate : {".W_i.xr", ".W_f.xr", ".W_c.xr", ".W_o.xr"}) {
      tensors.push_back(line.affine(gate, affine, inputs, cell_dim));
    }
    const Settings shared = line.nested("ng-per-element-scale-options", "max-change=0.75", training,
                                        "param-mean=0 param-stddev=1");
    for (const char* gate : {".w_i.c", ".w_f.c", ".w_o.c"}) {
      Settings options = shared;
      tensors.push_back(
          line.named(gate, new_scales(options, cell_dim, true, line.random), options));
    }
    const float scale = line.settings.take("self-repair-scale-nonlinearity", 1e-5F);
    for (SelfRepairSpec& repair : self_repair) repair.scale = scale;
  }
  if (projection_dim > 0) {
    tensors.push_back(line.affine(fast ? ".W_rp" : ".W_rp.m", affine, cell_dim, projection_dim));
  }
  return tensors;
}

OptionFields LstmKind::fields() const {
  OptionFields all{{"fast", &fast},
                   {"cell-dim", &cell_dim, 1, Network::kMaxDim},
                   {"projection-dim", &projection_dim, 0, Network::kMaxDim},
                   {"recurrent-dim", &recurrent_dim, 1},
                   {"delay", &delay, 1, Network::kMaxDelay}};
  add_truncation_fields("", cell_truncation, all);
  add_truncation_fields("recurrent-", recurrent_truncation, all);
  const SelfRepairSpec* repair = self_repair;
  for (const char* unit : {"i-", "f-", "g-", "o-", "c-"}) repair++->add_fields(unit, all);
  return all;
}

LayerShape LstmKind::shape(int /*input_dim*/) const {
  using Use = TensorForm::Use;
  const bool projected = projection_dim > 0;
  LayerShape shape{projected ? projection_dim : cell_dim,
                   {{Use::kInputWeights, kGateCount * cell_dim / gate_tensors(), recurrent_dim,
                     true, gate_tensors()},
                    {fast ? Use::kElements : Use::kScales, 3 / peephole_tensors(), cell_dim, false,
                     peephole_tensors()}},
                   delay,
                   recurrent_dim,
                   cell_dim};
  if (projected) shape.forms.push_back({Use::kWeights, projection_dim, cell_dim, true});
  check_range("the recurrent dimension", recurrent_dim, projected ? 1 : cell_dim, shape.dim);
  return shape;
}

Lstm LstmKind::operation() const {
  Lstm op;
  op.delay = delay;
  op.joint = fast;
  op.cell_truncation = cell_truncation;
  op.recurrent_truncation = recurrent_truncation;
  return op;
}

std::unique_ptr<SequenceLayer> LstmKind::for_sequences(SequenceParts&& parts) const {
  return std::make_unique<LstmLayer>(std::move(parts), *this);
}

void LstmKind::step(TreeStep& states) const {
  Device& device = states.device();
  const float scale = recurrent_truncation.scale;
  if (scale != 1) device.combine(states.earlier, nullptr, scale, 0, states.earlier);
  states.multiply(kGates, states.earlier, states.input);
  const View hidden =
      projection_dim > 0 ? states.scratch(states.values.rows, cell_dim) : states.values;
  const Lstm op = operation();
  device.run(LstmCell{states.input, states.elements(kPeepholes), states.earlier_cells, states.cells,
                      hidden, op.carry_scale(), op.cell_scale()});
  if (projection_dim > 0) states.multiply(kProjection, hidden, states.values);
}

std::shared_ptr<LayerKind> new_lstm() { return std::make_shared<LstmKind>(); }

}  // namespace buna
