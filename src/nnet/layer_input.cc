#include "nnet/layer_input.h"

namespace buna {
namespace {

// The rows that a delay joins: the last rows of the reader's batch and the first of the source's.
struct DelayedRows {
  ConstView from;
  View to;
};

DelayedRows delayed_rows(ConstView reader_gradient, const Sequence& source, int delay) {
  const View gradient = source.gradient();
  const int rows = std::max(gradient.rows - delay * source.shape().sequences, 0);
  return {reader_gradient.row_range(reader_gradient.rows - rows, rows),
          {gradient.data, rows, source.dim(), gradient.stride}};
}

}  // namespace

LayerInput::LayerInput(Device& device, const InputSpec& spec, const std::vector<Sequence*>& sources)
    : device_(device), part_gradient_(device) {
  for (const InputPart& terms : spec) {
    Part part{{}, 0, DeviceMatrix(device)};
    for (const Term& term : terms) {
      Sequence* sequence = sources[term.source - Term::kNetworkInput];
      sequence->keep_history(term.delay);
      part.sources.push_back({sequence, term.delay, term.scale});
      part.dim = sequence->dim();
    }
    parts_.push_back(std::move(part));
  }
}

int LayerInput::dim() const {
  int dim = 0;
  for (const Part& part : parts_) dim += part.dim;
  return dim;
}

std::vector<int> LayerInput::part_dims() const {
  std::vector<int> dims;
  dims.reserve(parts_.size());
  for (const Part& part : parts_) dims.push_back(part.dim);
  return dims;
}

void LayerInput::gather(Spliced& x) {
  x.pieces.clear();
  for (Part& part : parts_) {
    const Source& first = part.sources.front();
    if (part.sources.size() == 1) {
      x.pieces.push_back({first.sequence->values(first.delay), first.scale});
    } else {
      add_up(part, part.sum.resize(first.sequence->shape().positions(), part.dim));
      x.pieces.push_back({part.sum.view()});
    }
  }
}

void LayerInput::copy_to(View out) const {
  int col = 0;
  for (const Part& part : parts_) {
    add_up(part, out.col_range(col, part.dim));
    col += part.dim;
  }
}

void LayerInput::add_gradient(ConstView gradient) const {
  int col = 0;
  for (const Part& part : parts_) {
    distribute(part, gradient.col_range(col, part.dim));
    col += part.dim;
  }
}

void LayerInput::add_gradient_through(ConstView gradient, ConstView weights) {
  int col = 0;
  for (const Part& part : parts_) {
    const ConstView part_weights = weights.col_range(col, part.dim);
    if (part.sources.size() == 1) {
      const Source& source = part.sources.front();
      const auto [from, to] = delayed_rows(gradient, *source.sequence, source.delay);
      device_.run(Gemm{from, false, part_weights, false, to, source.scale, 1});
    } else {
      const View product = part_gradient_.resize(gradient.rows, part.dim);
      device_.run(Gemm{gradient, false, part_weights, false, product});
      distribute(part, product);
    }
    col += part.dim;
  }
}

void LayerInput::add_up(const Part& part, View out) const {
  float beta = 0;
  for (const Source& source : part.sources) {
    device_.combine(source.sequence->values(source.delay), nullptr, source.scale, beta, out);
    beta = 1;
  }
}

void LayerInput::distribute(const Part& part, ConstView gradient) const {
  for (const Source& source : part.sources) {
    const auto [from, to] = delayed_rows(gradient, *source.sequence, source.delay);
    device_.combine(from, nullptr, source.scale, 1, to);
  }
}

}  // namespace buna
