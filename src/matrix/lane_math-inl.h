// The per-element formulas of the hot operations, written once for both back ends.
//
// This file has no include guard: it is included inside a namespace, after scalar_math.h and after
// these are defined there:
//   BUNA_LANE_FUNCTION   how to declare an inline function
//   Lanes                float on a GPU, a SIMD vector on a CPU; converts from float; has + - * /
//   exp_of, sqrt_of, sigmoid_of, tanh_of (Lanes), and if_positive(x, then, otherwise)

BUNA_LANE_FUNCTION Lanes activate(Nonlinearity nonlinearity, Lanes x) {
  switch (nonlinearity) {
    case Nonlinearity::kRelu:
      return if_positive(0.F - x, 0.F, x);  // lets NaN through, to be noticed
    case Nonlinearity::kSigmoid:
      return sigmoid_of(x);
    case Nonlinearity::kTanh:
      return tanh_of(x);
    case Nonlinearity::kSquaredRelu:
      return if_positive(0.F - x, 0.F, x * x);
    default:
      return x;
  }
}

// These take the unit's output y, the derivative there, and the unit's self-repair term.
BUNA_LANE_FUNCTION Lanes sigmoid_backward(Lanes y, Lanes dy, Lanes repair) {
  return dy * y * (1.F - y) + repair * (1.F - 2.F * y);
}

BUNA_LANE_FUNCTION Lanes tanh_backward(Lanes y, Lanes dy, Lanes repair) {
  return dy * (1.F - y * y) - repair * y;
}

BUNA_LANE_FUNCTION Lanes activate_backward(Nonlinearity nonlinearity, Lanes y, Lanes dy,
                                           Lanes repair) {
  switch (nonlinearity) {
    case Nonlinearity::kRelu:
      return if_positive(y, dy, 0.F) + repair;
    case Nonlinearity::kSigmoid:
      return sigmoid_backward(y, dy, repair);
    case Nonlinearity::kTanh:
      return tanh_backward(y, dy, repair);
    case Nonlinearity::kSquaredRelu:
      return if_positive(y, 2.F * sqrt_of(y) * dy, 0.F) + repair;
    default:
      return dy;
  }
}

// `along` is the row's (y . dy) / (dim * target_rms^2), y being the renormalized output.
BUNA_LANE_FUNCTION Lanes renorm_backward(Lanes y, Lanes dy, Lanes row_scale, Lanes along) {
  return row_scale * (dy - y * along);
}

BUNA_LANE_FUNCTION Lanes summand_of(Summand summand, Lanes x, Lanes other) {
  switch (summand) {
    case Summand::kProduct:
      return x * other;
    case Summand::kReluSlope:
      return if_positive(x, 1.F, 0.F);
    case Summand::kSigmoidSlope:
      return x * (1.F - x);
    case Summand::kTanhSlope:
      return 1.F - x * x;
    case Summand::kTanhSlopeAtInput: {
      const Lanes y = tanh_of(x);
      return 1.F - y * y;
    }
    default:
      return x;
  }
}

struct Gates {
  Lanes i, f, g, o;
};

struct Peepholes {
  Lanes i, f, o;
};

struct CellOutput {
  Lanes cell, hidden;
};

// Activates i, f and g in place, and returns the cell. `carried` is the earlier cell times
// Lstm::carry_scale().
BUNA_LANE_FUNCTION Lanes lstm_update(Gates& gates, Peepholes peepholes, Lanes carried,
                                     Lanes cell_scale) {
  gates.i = sigmoid_of(gates.i + peepholes.i * carried);
  gates.f = sigmoid_of(gates.f + peepholes.f * carried);
  gates.g = tanh_of(gates.g);
  return cell_scale * (gates.f * carried + gates.i * gates.g);
}

// Activates the output gate in place, and returns the hidden value.
BUNA_LANE_FUNCTION Lanes lstm_output(Lanes& o, Lanes peephole_o, Lanes cell) {
  o = sigmoid_of(o + peephole_o * cell);
  return o * tanh_of(cell);
}

BUNA_LANE_FUNCTION CellOutput lstm_cell(Gates& gates, Peepholes peepholes, Lanes carried,
                                        Lanes cell_scale) {
  const Lanes cell = lstm_update(gates, peepholes, carried, cell_scale);
  return {cell, lstm_output(gates.o, peepholes.o, cell)};
}

// The backward pass is in two halves, as a row's truncation may come between them. This one
// replaces the output gate by its input's derivative, and returns its share of the cell's.
BUNA_LANE_FUNCTION Lanes lstm_output_backward(Lanes& o, Lanes peephole_o, Lanes cell,
                                              Lanes hidden_gradient, Lanes repair_o,
                                              Lanes repair_cell) {
  const Lanes squashed = tanh_of(cell);
  const Lanes through_tanh = tanh_backward(squashed, hidden_gradient * o, repair_cell);
  o = sigmoid_backward(o, hidden_gradient * squashed, repair_o);
  return through_tanh + peephole_o * o;
}

// Replaces i, f and g by their inputs' derivatives, and returns the derivative of `carried`.
// `gradient` is that of f * carried + i * g.
BUNA_LANE_FUNCTION Lanes lstm_cell_backward(Gates& gates, Peepholes peepholes, Lanes carried,
                                            Lanes gradient, Gates repair) {
  const Gates value = gates;
  gates.i = sigmoid_backward(value.i, gradient * value.g, repair.i);
  gates.f = sigmoid_backward(value.f, gradient * carried, repair.f);
  gates.g = tanh_backward(value.g, gradient * value.i, repair.g);
  return gradient * value.f + peepholes.i * gates.i + peepholes.f * gates.f;
}

// The slope of f in Objective::kLinearized.
BUNA_LANE_FUNCTION Lanes linearized_slope(Lanes z) { return exp_of(if_positive(z, 0.F, z)); }

BUNA_LANE_FUNCTION Lanes linearized_exp(Lanes z, Lanes slope) {
  return slope + if_positive(z, z, 0.F);
}

struct GruGates {
  Lanes r, z, n;
};

// Activates `gates` in place, and returns the output. See Gru for the names.
BUNA_LANE_FUNCTION Lanes gru_cell(GruGates& gates, const GruGates& b, Lanes earlier) {
  gates.r = sigmoid_of(gates.r + b.r);
  gates.z = sigmoid_of(gates.z + b.z);
  gates.n = tanh_of(gates.n + gates.r * b.n);
  return gates.n + gates.z * (earlier - gates.n);
}

// Replaces the gates and b by the derivatives of a and b. Returns the share of the earlier output's
// derivative that does not pass through b.
BUNA_LANE_FUNCTION Lanes gru_cell_backward(GruGates& gates, GruGates& b, Lanes earlier, Lanes dy) {
  const GruGates y = gates;
  gates.n = tanh_backward(y.n, dy * (1.F - y.z), 0.F);
  gates.z = sigmoid_backward(y.z, dy * (earlier - y.n), 0.F);
  gates.r = sigmoid_backward(y.r, gates.n * b.n, 0.F);
  b = {gates.r, gates.z, gates.n * y.r};
  return dy * y.z;
}

BUNA_LANE_FUNCTION Lanes self_gated(Lanes x, Lanes linear, Lanes cubic) {
  return x * sigmoid_of(x * (linear + cubic * x * x));
}
