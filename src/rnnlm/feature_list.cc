#include "rnnlm/feature_list.h"

#include "base/error.h"
#include "rnnlm/model_directory.h"

namespace buna {

std::vector<Feature> read_feature_list(const std::filesystem::path& directory, int embedding_rows) {
  const std::filesystem::path path = directory / model_file::kFeatures;
  std::vector<Feature> features = read_features(plain_path(path));
  if (features.size() != static_cast<size_t>(embedding_rows)) {
    fail("{} lists {} features but {} has {}; use the list that the model was trained with",
         path.string(), features.size(), (directory / model_file::kFeatureEmbedding).string(),
         embedding_rows);
  }
  return features;
}

}  // namespace buna
