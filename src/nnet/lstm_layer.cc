// All four kinds of LSTM. Only the recurrence goes step by step: the input's product and every
// parameter gradient are single products over all steps.
#include "nnet/layer.h"
#include "nnet/self_repair.h"

namespace buna {
namespace {

using Kind = ParameterGroup::Kind;

constexpr int kGates = 4;
constexpr int kTanhGate = 2;
constexpr int kPeepholeGates[] = {0, 1, 3};

std::vector<SelfRepairer::Row> repair_rows(const LstmSpec& spec) {
  std::vector<SelfRepairer::Row> rows;
  for (int row = 0; row <= kGates; ++row) {
    const bool tanh = row == kTanhGate || row == kGates;
    rows.push_back({tanh ? Nonlinearity::kTanh : Nonlinearity::kSigmoid, spec.self_repair[row]});
  }
  return rows;
}

std::vector<int> followed_by(std::vector<int> dims, int last) {
  dims.push_back(last);
  return dims;
}

class LstmLayer final : public Layer {
 public:
  LstmLayer(LayerParts&& parts, LstmSpec& spec)
      : Layer(std::move(parts)),
        spec_(spec),
        weights_(parameters_.add(spec.gates, Kind::kAffine,
                                 followed_by(input_.part_dims(), spec.recurrent_dim))),
        peepholes_(
            parameters_.add(spec.peepholes, spec.fast ? Kind::kPeepholes : Kind::kPerElement)),
        projection_(spec.projection
                        ? parameters_.add({&*spec.projection, 1}, Kind::kAffine, {spec.cell_dim})
                        : Parameters::Stack()),
        cells_(device_, spec.cell_dim),
        gates_(device_),
        hidden_(device_),
        dropped_weights_(device_),
        repairer_(device_, parameters_, repair_rows(spec), spec.cell_dim,
                  spec.fast ? peepholes_.first_group : SlopeStatistics::kNoGroup) {
    cells_.keep_history(spec.delay);
    output_.keep_history(spec.delay);
    x_.ones = true;
  }

  void forward(const ForwardPass& pass) override {
    cells_.begin(pass.shape, pass.continued);
    if (spec_.projection) hidden_.resize(pass.shape.positions(), spec_.cell_dim);
    input_.gather(x_);
    apply_weights(device_, x_, weights_.values,
                  gates_.resize(pass.shape.positions(), kGates * spec_.cell_dim));
    if (drops_weights(pass)) {
      drop_weights(pass, recurrent_columns(weights_.values),
                   dropped_weights_.resize(weights_.values.rows, spec_.recurrent_dim));
    }
    device_.run(recurrence(pass));
  }

  void backward(const ForwardPass& pass, GradientObserver* observer) override {
    Lstm op = recurrence(pass);
    op.output_gradient = output_.gradient();
    add_penalties(pass.shape, op.output_gradient);
    observe_slopes();
    // Kaldi tosses self-repair's coin at every time step here, which averages out.
    op.repair = repairer_.terms(nullptr, seed_);
    device_.run(Backward{op});

    input_.add_gradient_through(op.gates, weights_.values);
    weight_gradients(pass, observer);
    peephole_gradients(op, observer);
    if (spec_.projection) {
      other_input_.assign(op.hidden);
      other_input_.ones = true;
      outer_products(device_, op.output_gradient, other_input_, projection_.gradient);
      if (observer)
        observer->gradient_ready(projection_.first_group, other_input_, op.output_gradient);
    }
  }

 private:
  View recurrent_columns(View all) const {
    return all.col_range(input_.dim(), spec_.recurrent_dim);
  }

  bool drops_weights(const ForwardPass& pass) const {
    return pass.step && spec_.regularizers.weight_dropout > 0;
  }

  void drop_weights(const ForwardPass& pass, ConstView in, View out) {
    device_.run(Dropout{in, out, 1, DropoutMask::kPerElement, spec_.regularizers.weight_dropout,
                        true, pass.step, seed_});
  }

  void add_penalties(BatchShape shape, View gradient) {
    const ConstView output = output_.values();
    const float per_unit = 2.F / static_cast<float>(output.cols);
    if (const float alpha = spec_.regularizers.activation_penalty * per_unit; alpha != 0) {
      device_.combine(output, nullptr, -alpha, 1, gradient);
    }
    if (const float beta = spec_.regularizers.temporal_penalty * per_unit; beta != 0) {
      const int rows = shape.positions() - shape.sequences;
      for (const int self : {0, shape.sequences}) {
        const View to = gradient.row_range(self, rows);
        device_.combine(output.row_range(self, rows), nullptr, -beta, 1, to);
        device_.combine(output.row_range(shape.sequences - self, rows), nullptr, beta, 1, to);
      }
    }
  }

  Lstm recurrence(const ForwardPass& pass) const {
    Lstm op;
    op.steps = pass.shape.steps;
    op.sequences = pass.shape.sequences;
    op.delay = spec_.delay;
    op.joint = spec_.fast;
    op.cell_truncation = spec_.cell_truncation;
    op.recurrent_truncation = spec_.recurrent_truncation;
    op.recurrent_weights =
        drops_weights(pass) ? dropped_weights_.view() : recurrent_columns(weights_.values);
    op.peepholes = peepholes_.values;
    op.projection = projection_.values;
    op.gates = gates_.view();
    op.cells = cells_.with_history(spec_.delay);
    op.outputs = output_.with_history(spec_.delay);
    op.hidden = hidden_.view();
    return op;
  }

  View gate(int index) const {
    return gates_.view().col_range(index * spec_.cell_dim, spec_.cell_dim);
  }

  void observe_slopes() {
    for (int g = 0; g < kGates; ++g) {
      repairer_.observe(
          g, {g == kTanhGate ? Summand::kTanhSlope : Summand::kSigmoidSlope, gate(g), {}});
    }
    repairer_.observe(kGates, {Summand::kTanhSlopeAtInput, cells_.values(), {}});
  }

  void weight_gradients(const ForwardPass& pass, GradientObserver* observer) {
    x_.pieces.push_back({output_.values(spec_.delay).col_range(0, spec_.recurrent_dim),
                         spec_.recurrent_truncation.scale});
    outer_products(device_, gates_.view(), x_, weights_.gradient);
    if (drops_weights(pass)) {
      const View gradient = recurrent_columns(weights_.gradient);
      drop_weights(pass, gradient, gradient);
    }
    for (int g = 0; observer && g < weights_.group_count; ++g) {
      observer->gradient_ready(weights_.first_group + g, x_, spec_.fast ? gates_.view() : gate(g));
    }
  }

  void peephole_gradients(const Lstm& op, GradientObserver* observer) {
    for (int p = 0; p < 3; ++p) {
      const bool output_gate = p == 2;  // which sees this step's cell, not the earlier one
      const View cells = cells_.values(output_gate ? 0 : spec_.delay);
      const View gradient = gate(kPeepholeGates[p]);
      device_.run(ColumnSums{Summand::kProduct, gradient, peepholes_.gradient.row_range(p, 1),
                             cells, output_gate ? 1 : op.carry_scale()});
      if (observer && !spec_.fast) {
        observer->gradient_ready(peepholes_.first_group + p, other_input_.assign(cells), gradient);
      }
    }
    if (observer && spec_.fast) observer->gradient_ready(peepholes_.first_group, {}, {});
  }

  const LstmSpec& spec_;
  Parameters::Stack weights_, peepholes_, projection_;
  Sequence cells_;
  DeviceMatrix gates_, hidden_, dropped_weights_;
  Spliced x_, other_input_;
  SelfRepairer repairer_;
};

}  // namespace

std::unique_ptr<Layer> make_layer(LayerParts&& parts, LstmSpec& spec) {
  return std::make_unique<LstmLayer>(std::move(parts), spec);
}

}  // namespace buna
