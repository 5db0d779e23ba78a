#include <cmath>

#include "matrix/operation_fixture.h"

namespace buna {
namespace {

struct PlainGru {
  int steps, sequences, cells;
  Table weights, gates, products, outputs, gradient;

  void forward() {
    for (int row = 0; row < steps * sequences; ++row) {
      for (int g = 0; g < 3 * cells; ++g) {
        for (int c = 0; c < cells; ++c) products(row, g) += weights(g, c) * outputs(row, c);
      }
      for (int c = 0, z = cells, n = 2 * cells; c < cells; ++c, ++z, ++n) {
        gates(row, c) = sigmoid(gates(row, c) + products(row, c));
        gates(row, z) = sigmoid(gates(row, z) + products(row, z));
        gates(row, n) = std::tanh(gates(row, n) + gates(row, c) * products(row, n));
        outputs(row + sequences, c) =
            (1 - gates(row, z)) * gates(row, n) + gates(row, z) * outputs(row, c);
      }
    }
  }

  void backward() {
    for (int row = steps * sequences - 1; row >= 0; --row) {
      for (int c = 0; c < cells; ++c) {
        const double r = gates(row, c), z = gates(row, cells + c), n = gates(row, 2 * cells + c);
        const double dy = gradient(row, c), dn = dy * (1 - z) * (1 - n * n);
        gates(row, c) = products(row, c) = dn * products(row, 2 * cells + c) * r * (1 - r);
        gates(row, cells + c) = products(row, cells + c) = dy * (outputs(row, c) - n) * z * (1 - z);
        gates(row, 2 * cells + c) = dn;
        products(row, 2 * cells + c) = dn * r;
        if (row >= sequences) gradient(row - sequences, c) += dy * z;
      }
      for (int g = 0; row >= sequences && g < 3 * cells; ++g) {
        for (int c = 0; c < cells; ++c)
          gradient(row - sequences, c) += products(row, g) * weights(g, c);
      }
    }
  }
};

using DeviceGruTest = OperationTest;

TEST_P(DeviceGruTest, MatchesThePlainLoop) {
  const int shapes[][3] = {{1, 1, 1}, {4, 3, 13}, {3, 7, 70}, {2, 150, 5}, {3, 0, 4}};
  for (const auto& [steps, sequences, cells] : shapes) {
    const int rows = steps * sequences;
    PlainGru plain{steps,
                   sequences,
                   cells,
                   random(3 * cells, cells, 1 / std::sqrt(cells)),
                   random(rows, 3 * cells),
                   random(rows, 3 * cells),
                   random(rows + sequences, cells),
                   random(rows, cells)};
    const Gru op{steps,
                 sequences,
                 input(plain.weights),
                 put(plain.gates),
                 put(plain.products),
                 put(plain.outputs),
                 put(plain.gradient)};
    run([&] {
      device().run(op);
      device().run(Backward{op});
    });
    plain.forward();
    plain.backward();
    EXPECT_TRUE(close(get(op.outputs), plain.outputs));
    EXPECT_TRUE(close(get(op.gates), plain.gates));
    EXPECT_TRUE(close(get(op.products), plain.products));
  }
}

BUNA_TEST_ON_EVERY_DEVICE(DeviceGruTest);

}  // namespace
}  // namespace buna
