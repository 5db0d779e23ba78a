// The features that a word's embedding is the sum of, and their file features.txt.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/file_name.h"

namespace buna {

// The last four are in the order of their names, which is how n-gram features are sorted.
enum class FeatureKind {
  kConstant,  // every word has it
  kSpecial,   // one word, which has no other feature but the constant
  kUnigram,   // offset + scale * log(probability)
  kLength,    // scale * characters
  kFinal,     // a suffix
  kInitial,   // a prefix
  kMatch,     // scale * occurrences anywhere in the word
  kWord,      // one word
};

struct Feature {
  FeatureKind kind;
  std::string text;  // the word or n-gram, for the kinds that have one
  double scale = 1;
  double offset = 0;  // kUnigram only
};

// As features.txt spells it.
std::string_view name_of(FeatureKind kind);

std::vector<Feature> read_features(const FileName& name);
void write_features(const FileName& name, const std::vector<Feature>& features);

// Where each UTF-8 character of `word` starts, and then where the word ends.
void find_character_bounds(std::string_view word, std::vector<size_t>* bounds);

}  // namespace buna
