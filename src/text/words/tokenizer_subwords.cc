#include <algorithm>
#include <utility>

#include "base/error.h"
#include "io/fields.h"
#include "io/utf8.h"
#include "text/sentence_case.h"
#include "text/tokenizer/tokenizer.h"
#include "text/words/subwords.h"

namespace buna {
namespace {

// A word has a space before it, as every one of Whisper's has. Added tokens, such as its
// timestamps, are no text.
class TokenizerSubwords final : public Subwords {
 public:
  explicit TokenizerSubwords(std::string json) : tokenizer_(std::move(json)) {
    for (int32_t id = 0; id < tokenizer_.size(); ++id) {
      const std::string_view name = tokenizer_.rows()[id + 1];
      const std::string text = tokenizer_.text_of(id);
      const std::string_view word = std::string_view(text).substr(starts_with(text, " ") ? 1 : 0);
      const bool has_space = std::any_of(word.begin(), word.end(), is_space);
      if (has_space && trim(word).find(' ') != std::string_view::npos) {
        fail("the token {} spans two words", in_quotes(text));
      }
      const bool is_piece = !text.empty() && !has_space && symbol_of(name) == Symbol::kNone;
      row_of_piece_.push_back(is_piece ? add_piece(name, id) : 0);
    }
    unknown_word_ = {row_of(Symbol::kUnknown)};
  }

  const std::string& bytes() const override { return tokenizer_.json(); }
  const Tokenizer* tokenizer() const override { return &tokenizer_; }
  bool is_marked(int32_t row) const override { return starts_with(rows_[row], "Ġ"); }

 private:
  std::vector<int32_t> encode(std::string_view word) const override {
    return tokenizer_.ids_of_plain_text((begins_unspaced(word) ? "" : " ") + std::string(word));
  }

  // Tokens that were drawn at random may cut a character short. Its bytes are left out.
  std::string decode(const std::vector<int32_t>& ids) const override {
    std::string bytes, text;
    for (const int32_t id : ids) bytes += tokenizer_.text_of(id);
    for (std::string_view rest = bytes; !rest.empty();) {
      const size_t valid = valid_utf8_length(rest);
      text += rest.substr(0, valid);
      rest.remove_prefix(std::min(valid + 1, rest.size()));
    }
    return text;
  }

  Tokenizer tokenizer_;
};

}  // namespace

std::shared_ptr<const Subwords> tokenizer_subwords(std::string json) {
  return std::make_shared<const TokenizerSubwords>(std::move(json));
}

}  // namespace buna
