#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/span.h"
#include "io/line_reader.h"

namespace buna {

// Streams the n-grams of an ARPA file, lowest order first. It checks the layout, so a file that was
// cut short is an Error. The header's counts need not be right, since people filter these files.
//
//   for (ArpaReader arpa(name); arpa.next();) use(arpa.words(), arpa.log10_prob());
class ArpaReader {
 public:
  // Whether a log-probability above 0 is refused.
  enum class Scores { kProbabilities, kAny };

  // Reads the header, skipping any text before it.
  explicit ArpaReader(const FileName& name);
  ArpaReader(Input input, Scores scores);

  int order() const { return static_cast<int>(counts_.size()); }

  // Moves to the next n-gram. False at the end.
  bool next();
  // The history, oldest first, and then the predicted word. Valid until next().
  Span<const std::string_view> words() const {
    return {fields_.data() + 1, static_cast<size_t>(section_)};
  }
  // Finite, or minus infinity.
  float log10_prob() const { return log10_prob_; }
  // Likewise. 0 where the file gives none.
  float log10_backoff() const { return log10_backoff_; }

  // For messages about the current n-gram.
  const LineReader& lines() const { return lines_; }

 private:
  void find_header();
  void next_line();
  void read_count();
  void end_section();
  float parse_log10(std::string_view field) const;

  LineReader lines_;
  Scores scores_;
  std::vector<std::string_view> fields_;
  std::vector<int64_t> counts_;
  int section_ = 0;  // the order being read; order() + 1 after the last
  int64_t seen_in_section_ = 0;
  float log10_prob_ = 0, log10_backoff_ = 0;
};

// Of a path that names a model of some kind. A pipe can be no other.
bool is_arpa_file(const std::string& path);

}  // namespace buna
