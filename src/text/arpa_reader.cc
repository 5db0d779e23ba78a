#include "text/arpa_reader.h"

#include <limits>
#include <string>

namespace buna {

ArpaReader::ArpaReader(const FileName& name) : lines_(name, Encoding::kAnyBytes) {
  do {
    if (!lines_.next()) fail("{} is not an ARPA file: it has no \\data\\ line", lines_.name());
  } while (trim(lines_.line()) != "\\data\\");
  for (next_line(); fields_[0] == "ngram"; next_line()) read_count();
  if (counts_.empty()) lines_.fail("expected \"ngram 1=<count>\"");
  end_section();
}

bool ArpaReader::next() {
  while (section_ <= order()) {
    next_line();
    if (starts_with(fields_[0], "\\")) {
      end_section();
      continue;
    }
    const int extra_fields = static_cast<int>(fields_.size()) - section_;
    if (extra_fields != 1 && extra_fields != 2) {
      lines_.fail("expected a log-probability, a {}-gram and perhaps a backoff, found {}", section_,
                  in_quotes(lines_.line()));
    }
    log10_prob_ = parse_log10(fields_[0]);
    log10_backoff_ = extra_fields == 2 ? parse_log10(fields_.back()) : 0;
    ++seen_in_section_;
    return true;
  }
  return false;
}

void ArpaReader::next_line() {
  do {
    if (!lines_.next()) lines_.fail("the file ends before \\end\\");
    fields_ = lines_.fields();
  } while (fields_.empty());
}

// Some toolkits put spaces around the `=`.
void ArpaReader::read_count() {
  std::string text;
  for (size_t i = 1; i < fields_.size(); ++i) text += fields_[i];
  const std::string start = fmt::format("{}=", order() + 1);
  if (!starts_with(text, start)) lines_.fail("expected \"ngram {}<count>\"", start);
  counts_.push_back(lines_.number<int64_t>(text.substr(start.size()), "a count of n-grams"));
}

void ArpaReader::end_section() {
  if (section_ > 0 && seen_in_section_ != counts_[section_ - 1]) {
    lines_.fail("the header promises {} {}-grams but there are {}", counts_[section_ - 1], section_,
                seen_in_section_);
  }
  ++section_;
  seen_in_section_ = 0;
  const std::string title = section_ > order() ? "\\end\\" : fmt::format("\\{}-grams:", section_);
  if (trim(lines_.line()) != title) {
    lines_.fail("expected {}, found {}", title, in_quotes(lines_.line()));
  }
  // Only the end of the input tells whether a command or a compressed file was sound.
  while (section_ > order() && lines_.next()) {
  }
}

float ArpaReader::parse_log10(std::string_view field) const {
  const std::optional<float> value = parse_number<float>(field);
  if (!value || !(*value < std::numeric_limits<float>::infinity())) {
    lines_.fail("expected a logarithm, found {}", in_quotes(field));
  }
  return *value;
}

}  // namespace buna
