#include "nnet/packing.h"

#include <algorithm>

#include "base/error.h"

namespace buna {
namespace {

// Runs of a tensor's columns, side by side.
struct Piece {
  struct Run {
    int first, count, place;
  };
  std::vector<Run> runs;
  int cols = 0;
};

struct Pieces {
  std::vector<Piece> all{1};
  int cols = 0;  // without the bias

  void add(int count, bool apart) {
    Piece& piece = apart ? all.emplace_back() : all.front();
    piece.runs.push_back({cols, count, piece.cols});
    piece.cols += count;
    cols += count;
  }
};

Pieces pieces_of(const Network& network, const Layer& layer, const TensorForm& form) {
  Pieces pieces;
  const bool meets_input = form.use == TensorForm::Use::kInputWeights;
  if (meets_input) {
    for (const InputPart& part : layer.input) {
      pieces.add(network.dim(part.front().source), reads_only_words(part));
    }
  }
  if (form.cols > 0) pieces.add(form.cols, meets_input);
  return pieces;
}

void copy_columns(ConstView from, View to) {
  for (int r = 0; r < from.rows; ++r) std::copy_n(from.row(r), from.cols, to.row(r));
}

// Calls visit(tensor, its form, its pieces).
template <typename Visit>
void for_weights(Network& network, const Visit& visit) {
  for (Layer& layer : network.layers) {
    for_each_form(layer, network.shape(layer), [&](const TensorForm& form, Span<Tensor> tensors) {
      if (!form.is_weights()) return;
      for (Tensor& tensor : tensors) visit(tensor, form, pieces_of(network, layer, form));
    });
  }
}

}  // namespace

bool reads_only_words(const InputPart& part) {
  return std::all_of(part.begin(), part.end(), [](const Term& term) { return term.source < 0; });
}

void pack(Network& network) {
  for_weights(network, [](Tensor& tensor, const TensorForm& form, const Pieces& pieces) {
    if (!tensor.pieces.empty()) return;
    const ConstView whole = tensor.values.view();
    for (const Piece& piece : pieces.all) {
      Matrix part(form.rows, piece.cols);
      for (const auto& [first, count, place] : piece.runs) {
        copy_columns(whole.col_range(first, count), part.view().col_range(place, count));
      }
      const bool has_bias = form.bias && tensor.pieces.empty();
      tensor.pieces.push_back(
          pack_weights(part.view(), whole.col_range(pieces.cols, has_bias ? 1 : 0)));
    }
    tensor.values = Matrix();
  });
}

void unpack(Network& network) {
  for_weights(network, [](Tensor& tensor, const TensorForm& form, const Pieces& pieces) {
    if (tensor.pieces.empty()) return;
    tensor.values = Matrix(form.rows, pieces.cols + (form.bias ? 1 : 0));
    const View whole = tensor.values.view();
    for (size_t i = 0; i < pieces.all.size(); ++i) {
      const Matrix part = unpack(tensor.pieces[i]);
      for (const auto& [first, count, place] : pieces.all[i].runs) {
        copy_columns(part.view().col_range(place, count), whole.col_range(first, count));
      }
      if (i > 0 || !form.bias) continue;
      copy_columns(part.view().col_range(part.cols() - 1, 1), whole.col_range(pieces.cols, 1));
    }
    tensor.pieces.clear();
  });
}

void check_pieces(const Network& network, const Layer& layer, const TensorForm& form,
                  const std::vector<PackedWeights>& pieces) {
  const std::vector<Piece> wanted = pieces_of(network, layer, form).all;
  const auto fits = [&](const PackedWeights& weights, const Piece& piece) {
    return weights.outputs == form.rows && weights.inputs == piece.cols;
  };
  if (!form.is_weights() ||
      !std::equal(pieces.begin(), pieces.end(), wanted.begin(), wanted.end(), fits)) {
    fail("the packed weights do not have the layer's shape");
  }
}

}  // namespace buna
