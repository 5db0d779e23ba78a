// The text of a Kaldi recipe: a folder with dev.txt, a NAME.txt for each source of training text,
// and the word counts NAME.counts of each.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "text/words/word_table.h"

namespace buna {

// A line of data_weights.txt.
struct WeightedSource {
  std::string name;
  int32_t multiplicity = 1;  // copies in an epoch
  double weight = 1;
};

class TextDirectory {
 public:
  static constexpr const char* kDev = "dev";

  explicit TextDirectory(std::string path);

  std::string text_path(const std::string& name) const { return path_ + "/" + name + ".txt"; }

  // Refuses a folder without dev.txt or training text, one with other files, and text with reserved
  // words. With `spot_check`, only the first lines of each file are read.
  void validate(bool spot_check, bool allow_internal_eos) const;

  // Every source but dev, in the order of their names. One that the file lacks is an Error.
  std::vector<WeightedSource> read_weights(const std::string& path) const;

  // Writes the counts that are missing or older than their text.
  void ensure_counts() const;
  // Calls `visit` for each word of a source, </s> included. Counts the text first if need be.
  void visit_counts(const std::string& name,
                    const std::function<void(std::string_view, int64_t)>& visit) const;

  // <eps> <s> </s> <brk>, then the words of all files by falling count.
  WordTable all_words() const;

 private:
  std::string ensure_counts(const std::string& name) const;

  std::string path_;
  std::vector<std::string> names_;        // sorted
  std::vector<std::string> other_files_;  // that are neither text nor counts
};

}  // namespace buna
