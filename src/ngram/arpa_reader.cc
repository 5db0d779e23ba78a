#include "ngram/arpa_reader.h"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <string>
#include <utility>

#include "base/log.h"

namespace buna {

ArpaReader::ArpaReader(const FileName& name) : ArpaReader(Input(name), Scores::kProbabilities) {}

ArpaReader::ArpaReader(Input input, Scores scores)
    : lines_(std::move(input), Encoding::kAnyBytes), scores_(scores) {
  find_header();
  for (next_line(); fields_[0] == "ngram"; next_line()) read_count();
  if (counts_.empty()) lines_.fail("expected \"ngram 1=<count>\"");
  end_section();
}

void ArpaReader::find_header() {
  constexpr size_t kStart = 512;
  const bool binary =
      lines_.input().look_ahead(kStart).substr(0, kStart).find('\0') != std::string_view::npos;
  const std::string_view kind = lines_.input().kind();
  const auto refuse = [&](std::string_view what) {
    fail("{} is not an ARPA file, but {}; give the model in ARPA's text form", lines_.name(), what);
  };
  if (!kind.empty() && kind != "an ARPA model" && !starts_with(kind, "UTF")) refuse(kind);
  if (binary && kind.empty()) refuse("binary data");
  do {
    if (!lines_.next()) fail("{} is not an ARPA file: it has no \\data\\ line", lines_.name());
    std::string_view rest = lines_.line();
    if (const std::string_view mark = take_field(&rest); mark == "iARPA" || mark == "qARPA") {
      lines_.fail("IRSTLM's {} holds other numbers than ARPA; convert it: compile-lm --text=yes",
                  mark);
    }
  } while (trim(lines_.line()) != "\\data\\");
}

bool ArpaReader::next() {
  constexpr float kRounding = 1e-3F;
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
    if (log10_prob_ > kRounding && scores_ == Scores::kProbabilities) {
      lines_.fail("the log-probability {} is positive, which no probability gives", fields_[0]);
    }
    log10_backoff_ = extra_fields == 2 ? parse_log10(fields_.back()) : 0;
    ++seen_in_section_;
    return true;
  }
  return false;
}

// A form feed or a vertical tab is part of a word, as KenLM and Kaldi have it.
void ArpaReader::next_line() {
  const auto separates = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  if (!lines_.next_nonblank()) lines_.fail("the file ends before \\end\\");
  fields_.clear();
  const char* const limit = lines_.line().data() + lines_.line().size();
  for (const char* end = lines_.line().data();;) {
    const char* const begin = std::find_if_not(end, limit, separates);
    if (begin == limit) return;
    end = std::find_if(begin, limit, separates);
    fields_.emplace_back(begin, end - begin);
  }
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
  const auto title = [this] {
    return section_ > order() ? "\\end\\" : fmt::format("\\{}-grams:", section_);
  };
  if (section_ > 0 && seen_in_section_ != counts_[section_ - 1]) {
    BUNA_WARN("{}: the header promises {} {}-grams but there are {}", lines_.where(),
              counts_[section_ - 1], section_, seen_in_section_);
  }
  seen_in_section_ = 0;
  // An empty section need have no title.
  for (++section_; trim(lines_.line()) != title(); ++section_) {
    if (section_ <= order() && counts_[section_ - 1] == 0) continue;
    lines_.fail("expected {}, found {}", title(), in_quotes(lines_.line()));
  }
  // Only the end of the input tells whether a command or a compressed file was sound.
  while (section_ > order() && lines_.next()) {
    if (trim(lines_.line()) == "\\data\\") lines_.fail("a second model starts here");
  }
}

float ArpaReader::parse_log10(std::string_view field) const {
  const std::optional<float> value = parse_number<float>(field);
  if (!value || !(*value < std::numeric_limits<float>::infinity())) {
    lines_.fail("expected a logarithm, found {}", in_quotes(field));
  }
  return *value;
}

bool is_arpa_file(const std::string& path) {
  constexpr size_t kHeaderBytes = 1 << 16;
  std::error_code missing;
  if (std::filesystem::is_fifo(path, missing)) return true;
  if (!std::filesystem::is_regular_file(path, missing)) return false;
  Input input(plain_path(path));
  const std::string_view head = input.look_ahead(kHeaderBytes).substr(0, kHeaderBytes);
  return head.substr(0, head.find('\0')).find("\\data\\") != std::string_view::npos;
}

}  // namespace buna
