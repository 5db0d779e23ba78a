#include "lat/errors/transcripts.h"

#include "io/line_reader.h"
#include "io/options.h"
#include "lat/utterance.h"
#include "text/english_numbers.h"
#include "text/unicode.h"

namespace buna {
namespace {

std::string plain_form(std::string_view text, bool numbers) {
  std::string spoken;
  for (std::string_view word; !(word = take_word(&text)).empty();) {
    if (is_spoken(word)) spoken.append(word).push_back(' ');
  }
  const std::string lowered =
      composed(lower_case(numbers ? spell_english_numbers(spoken) : spoken));
  std::string plain;
  for (std::string_view rest = lowered; !rest.empty();) {
    const char32_t character = take_character(&rest);
    const bool is_apostrophe = character == U'\'' || character == U'’';
    append_character(is_apostrophe                   ? U'\''
                     : is_letter_or_digit(character) ? character
                                                     : U' ',
                     &plain);
  }
  return plain;
}

bool are_times(std::string_view first, std::string_view second) {
  return parse_number<double>(first) && parse_number<double>(second) &&
         (first.find('.') != std::string_view::npos || second.find('.') != std::string_view::npos);
}

bool is_header(std::string_view key, std::string_view text) {
  return (key == "id" || key == "key" || key == "utterance") &&
         (text == "text" || text == "reference" || text == "transcript");
}

// The other format that a line seems to have, or null.
const char* look_alike(const std::vector<std::string_view>& fields) {
  if (starts_with(fields[0], "{\"")) return "JSON";
  if (fields[0] == ";;") return "STM or CTM";
  if (fields.size() >= 5 && fields[1].size() <= 2) {
    if (are_times(fields[2], fields[3])) return "CTM";
    const bool has_speaker =
        (fields[1] == "1" || fields[1] == "A") && !parse_number<double>(fields[2]);
    const bool has_seconds = parse_number<double>(fields[3]) && parse_number<double>(fields[4]);
    if (are_times(fields[3], fields[4]) || (has_speaker && has_seconds)) return "STM";
  }
  const std::string_view last = fields.back();
  const bool ends_in_id = last.front() == '(' && last.back() == ')' &&
                          last.find_first_of("0123456789_") != std::string_view::npos;
  return ends_in_id ? "TRN, with the key last" : nullptr;
}

}  // namespace

void Comparison::add_to(Options& options) {
  options.add("exact", &exact, "Count differences of case and punctuation as errors");
  options.add("numbers", &numbers, "Spell out English numbers before counting errors");
  options.add("cer", &characters, "Count errors in characters, leaving out the spaces");
}

std::vector<int32_t> Comparison::units_of(std::string_view text, WordTable* units) const {
  const std::string form = !exact    ? plain_form(text, numbers)
                           : numbers ? spell_english_numbers(text)
                                     : std::string(text);
  std::vector<int32_t> ids;
  for (std::string_view rest = form, word; !(word = take_word(&rest)).empty();) {
    if (!characters) ids.push_back(units->add(word));
    while (characters && !word.empty()) {
      const std::string_view before = word;
      take_character(&word);
      ids.push_back(units->add(before.substr(0, before.size() - word.size())));
    }
  }
  return ids;
}

Transcripts::Transcripts(const FileName& name) {
  LineReader lines(name);
  name_ = lines.name();
  const char* format = nullptr;  // that all lines so far seem to have
  const auto refuse_look_alike = [&] {
    if (format) fail("{} seems to be {}; its lines must be `key words...`", name_, format);
  };
  while (lines.next_nonblank()) {
    std::string_view text = lines.line();
    const std::string_view key = take_word(&text);
    if (key.empty() || (texts_.empty() && is_header(key, trim(text)))) continue;
    if (texts_.empty() || format) format = look_alike(lines.fields());
    if (keys_.add(key) < static_cast<int32_t>(texts_.size())) {
      refuse_look_alike();
      lines.fail("the key {} is listed twice; each line must be `key words...`", in_quotes(key));
    }
    texts_.emplace_back(text);
  }
  refuse_look_alike();
}

const std::string* Transcripts::find(std::string_view key) const {
  const int32_t index = keys_.find(key);
  return index == kNoWord ? nullptr : &texts_[index];
}

}  // namespace buna
