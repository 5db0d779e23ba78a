#include "nnet/layers/attention.h"

#include "matrix/device.h"

namespace buna {

static_assert(LayerShape::kMostContext <= Rotation::kLargestAngle);

OptionFields AttentionKind::fields() const {
  constexpr int kMost = 1024;
  return {{"heads", &heads, 1, kMost},
          {"key-heads", &key_heads, 1, kMost},
          {"head-dim", &head_dim, 1, kMost},
          {"context", &context, LayerShape::kLeastContext, LayerShape::kMostContext},
          {"rotary", &rotary}};
}

LayerShape AttentionKind::shape(int input_dim) const {
  if (heads % key_heads != 0) fail("{} heads cannot share {} heads of keys", heads, key_heads);
  if (rotary && head_dim % 2 != 0) fail("heads of {} values cannot be rotated in pairs", head_dim);
  using Use = TensorForm::Use;
  LayerShape shape{input_dim,
                   {{Use::kInputWeights, query_dim() + 2 * key_dim(), 0, true},
                    {Use::kWeights, input_dim, query_dim(), true}}};
  if (rotary) shape.forms.push_back({Use::kElements, 1, head_dim / 2});
  shape.cell_dim = 2 * key_dim();
  shape.context = context;
  return shape;
}

void AttentionKind::step(TreeStep& states) const {
  Device& device = states.device();
  if (rotary) {
    device.run(Rotation{states.input.col_range(0, query_dim() + key_dim()), head_dim,
                        states.elements(2).data, states.lineages.positions});
  }
  device.copy(states.input.col_range(query_dim(), 2 * key_dim()), states.cells);
  const View means = states.scratch(states.values.rows, query_dim());
  device.run(TreeAttention{states.input.col_range(0, query_dim()),
                           states.all_cells.col_range(0, key_dim()),
                           states.all_cells.col_range(key_dim(), key_dim()), head_dim,
                           states.lineages.offsets, states.lineages.states, means});
  states.multiply(1, means, states.values);
}

std::shared_ptr<LayerKind> new_attention() { return std::make_shared<AttentionKind>(); }

}  // namespace buna
