#include "formats/kaldi/lstm_pattern.h"

#include <fmt/core.h>

namespace buna::nnet3 {
namespace {

// In these lines {0} is the cell dimension, {1} the recurrent dimension and {2} the delay.

constexpr std::string_view kFast = R"(
component-node name=W_all component=W_all input=Append(x, IfDefined(Offset(m_trunc, -{2})))
component-node name=lstm_nonlin component=lstm_nonlin input=Append(W_all, IfDefined(Offset(c_trunc, -{2})))
dim-range-node name=m input-node=lstm_nonlin dim-offset={0} dim={0}
component-node name=cm_trunc component=cm_trunc input=lstm_nonlin
dim-range-node name=c_trunc input-node=cm_trunc dim-offset=0 dim={0}
dim-range-node name=m_trunc input-node=cm_trunc dim-offset={0} dim={0}
)";

constexpr std::string_view kFastProjected = R"(
component-node name=W_all component=W_all input=Append(x, IfDefined(Offset(r_trunc, -{2})))
component-node name=lstm_nonlin component=lstm_nonlin input=Append(W_all, IfDefined(Offset(c_trunc, -{2})))
dim-range-node name=c input-node=lstm_nonlin dim-offset=0 dim={0}
dim-range-node name=m input-node=lstm_nonlin dim-offset={0} dim={0}
component-node name=rp component=W_rp input=m
dim-range-node name=r input-node=rp dim-offset=0 dim={1}
component-node name=cr_trunc component=cr_trunc input=Append(c, r)
dim-range-node name=c_trunc input-node=cr_trunc dim-offset=0 dim={0}
dim-range-node name=r_trunc input-node=cr_trunc dim-offset={0} dim={1}
)";

constexpr std::string_view kSeparateGates = R"(
component-node name=c_t component=c input=Sum(c1_t, c2_t)
component-node name=i1_t component=W_i.xr input=Append(x, IfDefined(Offset(r_t, -{2})))
component-node name=i2_t component=w_i.c input=IfDefined(Offset(c_t, -{2}))
component-node name=i_t component=i input=Sum(i1_t, i2_t)
component-node name=f1_t component=W_f.xr input=Append(x, IfDefined(Offset(r_t, -{2})))
component-node name=f2_t component=w_f.c input=IfDefined(Offset(c_t, -{2}))
component-node name=f_t component=f input=Sum(f1_t, f2_t)
component-node name=o1_t component=W_o.xr input=Append(x, IfDefined(Offset(r_t, -{2})))
component-node name=o2_t component=w_o.c input=c_t
component-node name=o_t component=o input=Sum(o1_t, o2_t)
component-node name=h_t component=h input=c_t
component-node name=g1_t component=W_c.xr input=Append(x, IfDefined(Offset(r_t, -{2})))
component-node name=g_t component=g input=g1_t
component-node name=c1_t component=c1 input=Append(f_t, IfDefined(Offset(c_t, -{2})))
component-node name=c2_t component=c2 input=Append(i_t, g_t)
component-node name=m_t component=m input=Append(o_t, h_t)
)";

// One of these two follows kSeparateGates.
constexpr std::string_view kRecurrence = "component-node name=r_t component=r input=m_t";
constexpr std::string_view kProjectedRecurrence = R"(
component-node name=rp_t component=W_rp.m input=m_t
dim-range-node name=r_t_preclip input-node=rp_t dim-offset=0 dim={1}
component-node name=r_t component=r input=r_t_preclip
)";

constexpr Slot kSeparateGateSlots[] = {
    {"W_i.xr", Kind::kAffine, 0}, {"w_i.c", Kind::kScale, 0},
    {"W_f.xr", Kind::kAffine, 1}, {"w_f.c", Kind::kScale, 1},
    {"W_o.xr", Kind::kAffine, 3}, {"w_o.c", Kind::kScale, 2},
    {"W_c.xr", Kind::kAffine, 2}, {"i", Kind::kSigmoid, 0},
    {"f", Kind::kSigmoid, 1},     {"o", Kind::kSigmoid, 3},
    {"g", Kind::kTanh, 2},        {"h", Kind::kTanh, 4},
    {"c1", Kind::kProduct},       {"c2", Kind::kProduct},
    {"m", Kind::kProduct},        {"c", Kind::kTruncation, Slot::kCell},
};

}  // namespace

LstmPattern::LstmPattern(const LstmShape& shape) {
  const auto add_nodes = [&](std::string_view lines) {
    const std::string text =
        fmt::format(fmt::runtime(lines), shape.cell_dim, shape.recurrent_dim, shape.delay);
    for_each_config_line(text, "LSTM", [&](std::string_view kind, Settings& settings) {
      nodes.push_back(parse_node(kind, settings));
    });
  };
  if (shape.fast) {
    add_nodes(shape.projected ? kFastProjected : kFast);
    slots = {{"W_all", Kind::kAffine},
             {"lstm_nonlin", Kind::kLstmNonlinearity},
             {shape.projected ? "cr_trunc" : "cm_trunc", Kind::kTruncation}};
    if (shape.projected) slots.push_back({"W_rp", Kind::kAffine, Slot::kProjection});
    output = shape.projected ? "rp" : "m";
  } else {
    add_nodes(kSeparateGates);
    add_nodes(shape.projected ? kProjectedRecurrence : kRecurrence);
    slots.assign(std::begin(kSeparateGateSlots), std::end(kSeparateGateSlots));
    if (shape.projected) slots.push_back({"W_rp.m", Kind::kAffine, Slot::kProjection});
    slots.push_back({"r", Kind::kTruncation, Slot::kRecurrent});
    output = shape.projected ? "rp_t" : "m_t";
  }
}

NamedInput instantiate_input(const Node& node, const NamedInput& layer_input,
                             const std::map<std::string, KaldiNames>& names) {
  NamedInput input;
  for (auto part : node.input) {
    if (part.front().source == LstmPattern::kInput) {
      input = layer_input;
      continue;
    }
    for (NamedTerm& term : part) term.source = names.at(term.source).node;
    input.push_back(std::move(part));
  }
  return input;
}

}  // namespace buna::nnet3
