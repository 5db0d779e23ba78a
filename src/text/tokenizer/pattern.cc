#include "text/tokenizer/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <new>
#include <string>

#include "base/error.h"
#include "io/fields.h"
#include "text/unicode.h"

namespace buna {
namespace {

std::string message_of(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

// PCRE2's \s also takes the Mongolian vowel separator, which the library's does not.
std::string with_unicode_spaces(std::string_view expression) {
  std::string result;
  while (!expression.empty()) {
    const std::string_view unit = expression.substr(0, expression[0] == '\\' ? 2 : 1);
    result += unit == "\\s" ? "\\p{White_Space}" : unit == "\\S" ? "\\P{White_Space}" : unit;
    expression.remove_prefix(unit.size());
  }
  return result;
}

PCRE2_SPTR units_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

}  // namespace

Pattern::Pattern(std::string_view expression) {
  const std::string source = with_unicode_spaces(expression);
  int error = 0;
  PCRE2_SIZE place = 0;
  code_.reset(pcre2_compile(units_of(source), source.size(),
                            PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C,
                            &error, &place, nullptr),
              pcre2_code_free);
  if (!code_) fail("the pattern {} is not valid: {}", in_quotes(expression), message_of(error));
}

void Pattern::split(std::string_view text, bool between,
                    std::vector<std::string_view>* parts) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (!match) throw std::bad_alloc();
  size_t done = 0;
  const auto add = [&](size_t end, bool wanted) {
    if (wanted && end > done) parts->push_back(text.substr(done, end - done));
    done = end;
  };
  for (size_t from = 0; from < text.size();) {
    const int result = pcre2_match(code_.get(), units_of(text), text.size(), from,
                                   PCRE2_NO_UTF_CHECK, match.get(), nullptr);
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0) fail("the tokenizer cannot split {}: {}", in_quotes(text), message_of(result));
    const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(match.get());
    add(ends[0], between);
    add(ends[1], true);
    std::string_view rest = text.substr(done);
    if (ends[0] == ends[1] && !rest.empty()) take_character(&rest);
    from = text.size() - rest.size();
  }
  add(text.size(), between);
}

}  // namespace buna
