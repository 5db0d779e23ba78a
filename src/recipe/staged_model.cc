#include "recipe/staged_model.h"

#include <iterator>

#include "base/error.h"
#include "formats/directory/model_directory.h"

namespace buna {
namespace {

namespace fs = std::filesystem;
using namespace model_file;

// The network comes last: readers take it for the sign of a finished model.
constexpr const char* kModelFiles[] = {
    kWords,      kUnknownWord, kSubwords,     kFeatures,      kDataWeights,      kXconfig,
    kSymbols,    kUnigram,     kWordFeatures, kWordEmbedding, kFeatureEmbedding, kDescription,
    kOwnNetwork, kNetwork};

}  // namespace

StagedFiles stage_model(const fs::path& target, const fs::path& source) {
  std::error_code no_target;
  if (fs::equivalent(target / "config", source / "config", no_target)) {
    fail("{} would overwrite the model that it is made from", target.string());
  }
  for (const char* file : kModelFiles) refuse_to_replace(target, source / file);
  return {target, {std::begin(kModelFiles), std::end(kModelFiles)}};
}

void refuse_to_replace(const fs::path& target, const fs::path& input) {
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

}  // namespace buna
