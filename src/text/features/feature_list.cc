#include "text/features/feature_list.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "io/line_reader.h"
#include "io/output.h"
#include "text/decimal.h"

namespace buna {
namespace {

// In the order of FeatureKind.
constexpr std::array<std::string_view, 8> kKindNames = {"constant", "special", "unigram", "length",
                                                        "final",    "initial", "match",   "word"};

// A word's values are multiples of a scale, in single precision.
constexpr double kLargestScale = 1e20;

bool has_only_scale(FeatureKind kind) {
  return kind == FeatureKind::kConstant || kind == FeatureKind::kLength;
}

// `index kind [text or offset] scale`
Feature parse_feature(LineReader& lines, size_t index) {
  const std::vector<std::string_view>& fields = lines.fields();
  if (lines.number<uint64_t>(fields[0], "a feature's number") != index) {
    lines.fail("expected feature {}, found {}", index, fields[0]);
  }
  const std::string_view name = fields.size() > 1 ? fields[1] : "";
  const auto* kind = std::find(kKindNames.begin(), kKindNames.end(), name);
  if (kind == kKindNames.end()) lines.fail("{} is not a kind of feature", in_quotes(name));
  Feature feature{static_cast<FeatureKind>(kind - kKindNames.begin()), ""};
  const size_t wanted = has_only_scale(feature.kind) ? 3 : 4;
  if (fields.size() != wanted) {
    lines.fail("a `{}` feature has {} fields, not {}", name, wanted, fields.size());
  }
  if (feature.kind == FeatureKind::kUnigram) {
    feature.offset = lines.number<double>(fields[2], "an offset");
  } else if (!has_only_scale(feature.kind)) {
    feature.text = fields[2];
  }
  feature.scale = lines.number<double>(fields.back(), "a scale");
  if (std::max(std::abs(feature.scale), std::abs(feature.offset)) > kLargestScale) {
    lines.fail("a scale or an offset may be at most {:g} in size", kLargestScale);
  }
  return feature;
}

}  // namespace

std::string_view name_of(FeatureKind kind) { return kKindNames[static_cast<size_t>(kind)]; }

std::vector<Feature> read_features(const FileName& name) {
  std::vector<Feature> features;
  std::set<std::pair<FeatureKind, std::string>> seen;
  LineReader lines(name);
  while (lines.next_nonblank()) {
    const Feature& feature = features.emplace_back(parse_feature(lines, features.size()));
    if (!seen.emplace(feature.kind, feature.text).second) lines.fail("this feature is repeated");
  }
  if (features.empty()) fail("{} lists no features", lines.name());
  return features;
}

void write_features(const FileName& name, const std::vector<Feature>& features) {
  Output output(name, Durability::kOnDisk);
  for (size_t index = 0; index < features.size(); ++index) {
    const Feature& feature = features[index];
    output.print("{}\t{}\t", index, name_of(feature.kind));
    if (feature.kind == FeatureKind::kUnigram) {
      output.print("{}\t", exact_decimal(feature.offset));
    } else if (!has_only_scale(feature.kind)) {
      output.print("{}\t", feature.text);
    }
    output.print("{}\n", exact_decimal(feature.scale));
  }
  output.close();
}

void find_character_bounds(std::string_view word, std::vector<size_t>* bounds) {
  bounds->clear();
  for (size_t at = 0; at < word.size(); ++at) {
    if ((word[at] & 0xc0) != 0x80) bounds->push_back(at);
  }
  bounds->push_back(word.size());
}

}  // namespace buna
