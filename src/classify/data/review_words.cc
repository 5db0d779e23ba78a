#include "classify/data/review_words.h"

#include <array>

#include "io/fields.h"

namespace buna {
namespace {

constexpr std::string_view kLineBreak = "<br />";

constexpr std::array<bool, 256> kSeparators = [] {
  std::array<bool, 256> table{};
  for (const unsigned char c : std::string_view(" \t\n\v\f\r;,.?!()")) table[c] = true;
  return table;
}();

}  // namespace

const std::vector<std::string_view>& Tokenizer::split(std::string_view text) {
  text_.assign(text).append(8, ' ');
  char* letters = text_.data();
#pragma omp simd
  for (size_t i = 0; i < text.size(); ++i) {
    letters[i] += letters[i] >= 'A' && letters[i] <= 'Z' ? 'a' - 'A' : 0;
  }
  for (size_t at = 0; (at = text_.find(kLineBreak, at)) != std::string::npos;) {
    text_.replace(at, kLineBreak.size(), kLineBreak.size(), ' ');
  }
  text = trim(text_);

  tokens_.clear();
  size_t start = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!kSeparators[static_cast<unsigned char>(text[at])]) continue;
    if (at > start) tokens_.emplace_back(&text[start], at - start);
    if (text[at] != ' ') tokens_.emplace_back(&text[at], 1);
    start = at + 1;
  }
  if (start < text.size()) tokens_.push_back(text.substr(start));
  return tokens_;
}

}  // namespace buna
