#include "lat/formats/slf_strings.h"

#include <algorithm>
#include <initializer_list>

#include "io/utf8.h"
#include "lat/utterance.h"

namespace buna {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool is_among(std::string_view text, std::initializer_list<std::string_view> options) {
  return std::find(options.begin(), options.end(), text) != options.end();
}

// Whether `text` starts with something like `a=`.
bool starts_with_field(std::string_view text) {
  const size_t equals = take_field(&text).find('=');
  return equals != kNowhere && equals > 0;
}

// The length of the quoted string that is the first field of `text`, or 0. The apostrophe of 'em
// opens none.
size_t quoted_length(std::string_view text) {
  if (text.empty() || (text[0] != '"' && text[0] != '\'')) return 0;
  for (size_t i = 1; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == text[0] && (i + 1 == text.size() || is_space(text[i + 1]))) {
      return i > 1 ? i + 1 : 0;
    }
    if (is_space(text[i]) && (text[0] == '\'' || i == 1) && starts_with_field(text.substr(i)))
      break;
  }
  return 0;
}

size_t value_length(std::string_view text, bool quoting) {
  if (const size_t quoted = quoting ? quoted_length(text) : 0) return quoted;
  size_t length = 0;
  while (length < text.size() && !is_space(text[length])) {
    const std::string_view rest = text.substr(length + 1);
    const bool escapes = quoting && text[length] == '\\' && !rest.empty() &&
                         !(is_space(rest[0]) && starts_with_field(rest));
    length += escapes ? 2 : 1;
  }
  return length;
}

}  // namespace

std::vector<SlfField> split_slf_line(const LineReader& lines, bool quoting) {
  std::vector<SlfField> fields;
  for (std::string_view rest = trim(lines.line()); !rest.empty() && rest[0] != '#';) {
    if (!starts_with_field(rest)) {
      lines.fail("expected an HTK lattice's `name=value`, found {}", in_quotes(take_field(&rest)));
    }
    const std::string_view name = rest.substr(0, rest.find('='));
    rest.remove_prefix(name.size() + 1);
    fields.push_back({name, rest.substr(0, value_length(rest, quoting))});
    rest = trim(rest.substr(fields.back().value.size()));
  }
  return fields;
}

std::string slf_unquoted(const LineReader& lines, std::string_view value) {
  const std::string_view text = quoted_length(value) ? value.substr(1, value.size() - 2) : value;
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view next = text.substr(i + 1, 3);
    if (text[i] != '\\' || next.empty()) {
      plain += text[i];
    } else if (next.size() == 3 && next.find_first_not_of("01234567") == kNowhere) {
      plain += static_cast<char>((next[0] - '0') << 6 | (next[1] - '0') << 3 | (next[2] - '0'));
      i += 3;
    } else {
      plain += text[++i];
    }
  }
  if (valid_utf8_length(plain) != plain.size() || plain.find('\0') != kNowhere) {
    lines.fail("the escapes of {} do not spell UTF-8", in_quotes(value));
  }
  return plain;
}

std::string slf_spelling(const LineReader& lines, std::string_view value, bool quoting,
                         const WordTable& known) {
  const auto is_known = [&](std::string_view word) { return known.find(word) != kNoWord; };
  const bool literal = !quoting || (is_known(value) && !starts_with(value, "\""));
  std::string word = literal ? std::string(value) : slf_unquoted(lines, value);
  const size_t open = word.rfind('(');
  if (open != kNowhere && open > 0 && ends_with(word, ")") && !is_known(word) &&
      parse_number<uint32_t>(word.substr(open + 1, word.size() - open - 2))) {
    word.erase(open);
  }
  return word;
}

SlfMark slf_mark_of(std::string_view spelling, const WordTable& known) {
  const Symbol symbol = symbol_of(spelling);
  if (symbol == Symbol::kBos ||
      is_among(spelling, {"!SENT_START", "!ENTER", "SENT-START", "[SENTENCE-BEGIN]"})) {
    return SlfMark::kStart;
  }
  if (symbol == Symbol::kEos ||
      is_among(spelling, {"!SENT_END", "!EXIT", "SENT-END", "[SENTENCE-END]"})) {
    return SlfMark::kEnd;
  }
  if (!is_spoken(spelling) ||
      is_among(spelling, {"!NULL", "<sil>", "<SIL>", "[SILENCE]", "[silence]", "-pau-"})) {
    return SlfMark::kFiller;
  }
  const auto is_within = [&](std::string_view open, std::string_view close) {
    return spelling.size() > 2 * open.size() && starts_with(spelling, open) &&
           ends_with(spelling, close);
  };
  const bool noise = is_within("++", "++") || is_among(spelling, {"!SIL", "sil", "SIL", "sp"}) ||
                     (is_within("[", "]") && !is_among(spelling, {"[UNKNOWN]", "[UNK]", "[unk]"}));
  return noise && known.find(spelling) == kNoWord ? SlfMark::kFiller : SlfMark::kNone;
}

}  // namespace buna
