#include "fit/setup/base_model.h"

#include <filesystem>

#include "base/error.h"
#include "fit/setup/initial_model.h"
#include "formats/directory/model_description.h"
#include "formats/directory/model_directory.h"
#include "formats/open_model.h"
#include "io/line_reader.h"
#include "nnet/packing.h"

namespace buna {
namespace {

// Packed files of every version are adapted under the same names, though the first ones kept none.
void number_layers(Network& network) {
  for (size_t i = 0; i < network.layers.size(); ++i) {
    Layer& layer = network.layers[i];
    const std::string name =
        i + 1 == network.layers.size() ? "output" : fmt::format("layer{}", i + 1);
    for (Tensor& tensor : layer.tensors) {
      if (tensor.name == layer.name && network.shape(layer).weighs_input())
        tensor.name += ".affine";
      const bool is_own = starts_with(tensor.name + ".", layer.name + ".");
      tensor.name = name + (is_own ? tensor.name.substr(layer.name.size()) : "." + tensor.name);
    }
    layer.name = name;
  }
}

}  // namespace

BaseModel BaseModel::read(const std::string& path) {
  const std::filesystem::path root = path;
  Model model = read_model(path);
  model.verify();
  if (model.is_pretrained()) fail("{} is a pretrained model, which only scores", path);
  if (model.output_table || !model.output_bias.empty()) {
    fail("{} has an output table or bias of its own, which rnnlm-fit cannot train", path);
  }
  unpack(model.network);
  if (!is_directory(root)) number_layers(model.network);
  // A packed file has no list of what its features mean.
  BaseModel base{model.words(), std::move(model.network),
                 is_directory(root) ? model.embedding.editable()
                                    : EmbeddingSpec{model.embedding.all(), std::nullopt},
                 model.reversed};
  const auto parts = ModelDescription::of(base.vocabulary, base.network, base.embedding);
  base.checksum = parts.vocabulary_checksum + parts.network_checksum + parts.embedding_checksum;
  base.from_fit = finds_constant_column(base.network, base.embedding);
  if (!is_directory(root)) return base;

  base.unigram = read_directory_unigram(path, base.vocabulary.size());
  if (base.embedding.word_features && exists(root / model_file::kFeatures)) {
    base.features = read_feature_list(root, base.embedding.table.rows());
  }
  if (exists(root / model_file::kXconfig))
    base.xconfig = read_text(plain_path(root / model_file::kXconfig));
  return base;
}

}  // namespace buna
