#include "text/features/feature_checks.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "text/features/feature_matrix.h"

namespace buna {
namespace {

// word_feats.txt has three significant digits.
constexpr double kTolerance = 0.01;

std::string label(const Feature& feature) {
  return fmt::format("{}{}{}", name_of(feature.kind), feature.text.empty() ? "" : " ",
                     feature.text);
}

bool is_possible(const Feature& feature, double value) {
  // A probability's logarithm is at most 0.
  if (feature.kind == FeatureKind::kUnigram) {
    return value <= feature.offset + kTolerance * std::abs(feature.offset);
  }
  const bool counts = feature.kind == FeatureKind::kLength || feature.kind == FeatureKind::kMatch;
  const double times = counts ? std::max(std::round(value / feature.scale), 1.0) : 1;
  return std::abs(value / (times * feature.scale) - 1) <= kTolerance;
}

}  // namespace

void validate_features(const std::string& path) {
  const std::vector<Feature> features = read_features(plain_path(path));
  for (size_t i = 0; i < features.size(); ++i) {
    const Feature& feature = features[i];
    if (feature.scale <= 0 || feature.scale > 1) {
      fail("{}: feature {} has the scale {}; it must be above 0 and at most 1", path, i,
           feature.scale);
    }
    if (feature.kind == FeatureKind::kUnigram && feature.offset <= 0) {
      fail("{}: feature {} has the offset {}; it must be above 0", path, i, feature.offset);
    }
  }
}

void validate_word_features(const std::string& path, const std::string& features_path) {
  const std::vector<Feature> features = read_features(plain_path(features_path));
  const SparseMatrix matrix = read_word_features(plain_path(path), features.size());
  const bool has_constant = std::any_of(features.begin(), features.end(), [](const Feature& f) {
    return f.kind == FeatureKind::kConstant;
  });
  if (matrix.offsets[1] != 0) fail("{}: word 0 must have no features", path);
  for (int word = 1; word < matrix.rows(); ++word) {
    int constants = 0, specials = 0;
    for (int i = matrix.offsets[word]; i < matrix.offsets[word + 1]; ++i) {
      const Feature& feature = features[matrix.columns[i]];
      constants += feature.kind == FeatureKind::kConstant;
      specials += feature.kind == FeatureKind::kSpecial;
      if (is_possible(feature, matrix.values[i])) continue;
      fail("{}: word {} has the value {} for feature {}, `{}`, which {} cannot give", path, word,
           matrix.values[i], matrix.columns[i], label(feature), features_path);
    }
    if (has_constant && constants == 0) fail("{}: word {} lacks the constant feature", path, word);
    if (specials > 0 && matrix.offsets[word + 1] - matrix.offsets[word] > constants + 1) {
      fail("{}: word {} is special, and so can have no other feature but the constant", path, word);
    }
  }
}

void show_word_features(const std::string& path, const std::string& features_path, Output& out) {
  const std::vector<Feature> features = read_features(plain_path(features_path));
  const SparseMatrix matrix = read_word_features(plain_path(path), features.size());
  for (int word = 0; word < matrix.rows(); ++word) {
    out.print("{}\t", word);
    for (int i = matrix.offsets[word]; i < matrix.offsets[word + 1]; ++i) {
      out.print(" \"{}\"={}", label(features[matrix.columns[i]]), matrix.values[i]);
    }
    out.write("\n");
  }
}

}  // namespace buna
