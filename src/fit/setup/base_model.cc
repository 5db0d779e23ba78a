#include "fit/setup/base_model.h"

#include <filesystem>

#include "base/error.h"
#include "fit/setup/initial_model.h"
#include "formats/directory/model_description.h"
#include "formats/packed/unpack_network.h"
#include "io/line_reader.h"
#include "score/scoring_model.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

LanguageModel read_packed(const std::string& path) {
  PackedModel packed = read_model(path);
  packed.verify();
  if (!packed.vocabulary) fail("{} has no vocabulary", path);
  Matrix words(packed.embedding.vocab_size(), packed.embedding.table.cols);
  packed.embedding.look_up(0, words.view());
  return {std::move(*packed.vocabulary),
          unpack_network(packed.network),
          {std::move(words), std::nullopt},
          packed.reversed};
}

}  // namespace

BaseModel BaseModel::read(const std::string& path) {
  const fs::path root = path;
  BaseModel base{fs::is_regular_file(root) ? read_packed(path) : read_model_directory(path)};
  const LanguageModel& model = base.model;
  const auto parts = ModelDescription::of(model.vocabulary, model.network, model.embedding);
  base.checksum = parts.vocabulary_checksum + parts.network_checksum + parts.embedding_checksum;
  base.from_fit = finds_constant_column(model.network, model.embedding);

  if (model.embedding.word_features && fs::exists(root / model_file::kFeatures)) {
    base.features = read_feature_list(root, model.embedding.table.rows());
  }
  if (const fs::path file = root / model_file::kXconfig; fs::exists(file)) {
    base.xconfig = read_text(plain_path(file));
  }
  return base;
}

}  // namespace buna
