#include "rnnlm/recipe/staged_model.h"

#include <utility>

#include "base/error.h"
#include "io/folders.h"
#include "rnnlm/model_directory.h"

namespace buna {
namespace {

namespace fs = std::filesystem;
using namespace model_file;

// The network comes last: readers take it for the sign of a finished model.
constexpr const char* kModelFiles[] = {
    kWords,   kUnknownWord,  kSubwords,      kFeatures,         kDataWeights, kXconfig, kSymbols,
    kUnigram, kWordFeatures, kWordEmbedding, kFeatureEmbedding, kDescription, kNetwork};

}  // namespace

StagedModel::StagedModel(fs::path target, const fs::path& source)
    : target_(std::move(target)), folder_(temporary_path(target_, "model")) {
  fs::create_directories(target_ / "config");
  if (fs::equivalent(target_ / "config", source / "config")) {
    fail("{} would overwrite the model that it is made from", target_.string());
  }
  for (const char* file : kModelFiles) refuse_to_replace(target_, source / file);
  fs::remove_all(folder_);
  fs::create_directories(folder_ / "config");
}

StagedModel::~StagedModel() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void StagedModel::refuse_to_replace(const fs::path& target, const fs::path& input) {
  std::error_code not_a_file;
  const fs::path real = fs::canonical(input, not_a_file);
  if (not_a_file) return;
  for (const char* file : kModelFiles) {
    // A link there is replaced, and not what it leads to.
    const fs::path place = target / file;
    if (fs::weakly_canonical(place.parent_path()) / place.filename() != real) continue;
    fail("{} would overwrite its input, {}", target.string(), input.string());
  }
}

void StagedModel::commit() const {
  fs::remove(target_ / kNetwork);
  for (const char* file : kModelFiles) {
    if (fs::exists(folder_ / file)) {
      fs::rename(folder_ / file, target_ / file);
    } else {
      fs::remove(target_ / file);
    }
  }
}

}  // namespace buna
