// In packed files before version 4, each layer has `input` and any of: `affine`, the weights for
// that; `word_products`, more input with its weights; an LSTM's `recurrence`, with all gates in
// one; `nonlinearity` and `target_rms`.
#include <utility>

#include "formats/packed/network_file.h"
#include "formats/packed/transfer.h"
#include "nnet/layers/feed_forward.h"
#include "nnet/layers/lstm.h"

namespace buna {
namespace {

class EarlyLayerReader {
 public:
  EarlyLayerReader(Transfer& file, Transfer::Path path, Layer& layer)
      : file_(file), path_(std::move(path)), layer_(layer) {}

  void read() {
    file_.input(path_ / "input", layer_.input);
    if (file_.contains(path_ / "affine")) pieces_.push_back(weights(path_ / "affine"));
    std::vector<InputPart> words;
    const Transfer::Path products = path_ / "word_products";
    for (size_t i = 0, count = file_.count(products, words); i < count; ++i) {
      if (pieces_.empty()) fail("{} has no affine transform", Transfer::name_of(path_));
      file_.terms(products / i / "terms", layer_.input.emplace_back());
      pieces_.push_back(weights(products / i / "weights"));
    }
    file_.contains(path_ / "recurrence") ? read_lstm(path_ / "recurrence") : read_feed_forward();
  }

 private:
  PackedWeights weights(const Transfer::Path& path) {
    PackedWeights read;
    file_.weights(path, Transfer::name_of(path) + ".", read);
    return read;
  }

  Tensor& add_tensor(const char* role) {
    Tensor& tensor = layer_.tensors.emplace_back();
    tensor.name = layer_.name + "." + role;
    tensor.natural_gradient.emplace();
    return tensor;
  }

  void read_feed_forward() {
    FeedForwardKind kind;
    parse_fields("nonlinearity=" + file_.agreed(path_ / "nonlinearity", std::string()),
                 kind.fields());
    if (const float rms = file_.agreed(path_ / "target_rms", 0.F); rms != 0) kind.target_rms = rms;
    if (!pieces_.empty()) {
      kind.outputs = pieces_.front().outputs;
      add_tensor("affine").pieces = pieces_;
    }
    layer_.kind = std::make_shared<FeedForwardKind>(kind);
  }

  void read_lstm(const Transfer::Path& path) {
    using Roles = std::vector<const char*>;
    LstmKind kind;
    file_.value(path / "delay", kind.delay);
    file_.value(path / "joint", kind.fast);
    file_.value(path / "cell_scale", kind.cell_truncation.scale);
    file_.value(path / "recurrent_scale", kind.recurrent_truncation.scale);
    const PackedWeights& recurrent = pieces_.emplace_back(weights(path / "weights"));
    const int cells = kind.cell_dim = recurrent.outputs / 4;
    kind.recurrent_dim = recurrent.inputs;

    int first = 0;
    for (const char* role : kind.fast ? Roles{"W_all"} : Roles{"W_i", "W_f", "W_c", "W_o"}) {
      Tensor& gate = add_tensor(role);
      for (const PackedWeights& piece : pieces_) {
        if (piece.outputs != 4 * cells) fail("{} has the wrong number of gates", layer_.name);
        gate.pieces.push_back(kind.fast ? piece : output_range(piece, first, cells));
      }
      first += cells;
    }
    Matrix peepholes;
    file_.matrix(Transfer::name_of(path / "peepholes"), 3, cells, peepholes);
    first = 0;
    for (const char* role : kind.fast ? Roles{"lstm_nonlin"} : Roles{"w_i", "w_f", "w_o"}) {
      add_tensor(role).values = Matrix(peepholes.view().row_range(first++, kind.fast ? 3 : 1));
    }
    if (file_.contains(path / "projection")) {
      const PackedWeights projection = weights(path / "projection");
      kind.projection_dim = projection.outputs;
      add_tensor(kind.fast ? "W_rp" : "W_rp.m").pieces = {projection};
    }
    layer_.kind = std::make_shared<LstmKind>(kind);
  }

  Transfer& file_;
  Transfer::Path path_;
  Layer& layer_;
  std::vector<PackedWeights> pieces_;
};

}  // namespace

Network read_early_network(Transfer& file) {
  const Transfer::Path path("/layers");
  Network network{file.agreed(Transfer::Path("/dim"), 0)};
  check_range("the input dimension", network.input_dim, 1, Network::kMaxDim);
  std::vector<Layer> layers;
  for (size_t i = 0, count = file.count(path, layers); i < count; ++i) {
    layers[i].name = i + 1 == count ? "output" : fmt::format("layer{}", i + 1);
    EarlyLayerReader(file, path / i, layers[i]).read();
    const int index = network.add(std::move(layers[i]));
    if (network.dim(index) != file.agreed(path / i / "dim", 0))
      fail("layer {} has another dimension", i);
    network.output = {{Term{index}}};
  }
  return network;
}

}  // namespace buna
