// Checking and showing features.txt and word_feats.txt, beyond what reading them demands.
#pragma once

#include <string>

#include "io/output.h"

namespace buna {

// Scales must be in (0, 1], and the unigram's offset above 0.
void validate_features(const std::string& path);

// Each word's values must be those that the features give to any word that has them.
void validate_word_features(const std::string& path, const std::string& features_path);

// A line for each word: its id, a tab, and ` "KIND TEXT"=value` for each of its features.
void show_word_features(const std::string& path, const std::string& features_path, Output& out);

}  // namespace buna
