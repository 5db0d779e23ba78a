#include "io/kaldi/table_specifier.h"

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "base/error.h"
#include "io/fields.h"

namespace buna {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

std::vector<std::string_view> options_of(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {};
  return split_at(text.substr(0, colon), ',');
}

[[noreturn]] void refuse(std::string_view text, std::string_view reason) {
  fail("'{}' does not name a table: {}", text, reason);
}

std::string name_in(std::string_view text) {
  if (!is_table_specifier(text)) refuse(text, "it should start with ark: or scp:");
  if (is_space(text.back())) refuse(text, "it ends with white space");
  return std::string(text.substr(text.find(':') + 1));
}

}  // namespace

bool is_table_specifier(std::string_view text) {
  const std::vector<std::string_view> options = options_of(text);
  return std::any_of(options.begin(), options.end(), [](std::string_view option) {
    return is_one_of(option, {"ark", "scp"});
  });
}

ReadSpecifier::ReadSpecifier(std::string_view text) : rxfilename(name_in(text)) {
  int kinds = 0;
  for (const std::string_view option : options_of(text)) {
    if (is_one_of(option, {"ark", "scp"})) {
      script = option == "scp";
      if (++kinds > 1) refuse(text, "an input is either ark or scp");
    } else if (is_one_of(option, {"p", "np"})) {
      permissive = option == "p";
    } else if (option == "bg") {
      background = true;
    } else if (!is_one_of(option, {"b", "t", "o", "no", "s", "ns", "cs", "ncs"})) {
      refuse(text, "an input has no option " + in_quotes(option));
    }
  }
}

WriteSpecifier::WriteSpecifier(std::string_view text) {
  const std::string name = name_in(text);
  for (const std::string_view option : options_of(text)) {
    if (option == "ark") {
      if (has_script) refuse(text, "ark must come before scp");
      has_archive = true;
    } else if (option == "scp") {
      has_script = true;
    } else if (is_one_of(option, {"b", "t"})) {
      binary = option == "b";
    } else if (is_one_of(option, {"f", "nf"})) {
      flush = option == "f";
    } else if (option == "p") {
      permissive = true;
    } else {
      refuse(text, "an output has no option " + in_quotes(option));
    }
  }
  if (has_archive && has_script) {
    const size_t comma = name.find(',');
    if (comma == std::string::npos) refuse(text, "write it as ark,scp:ARCHIVE,SCRIPT");
    archive = name.substr(0, comma);
    script = name.substr(comma + 1);
  } else {
    (has_archive ? archive : script) = name;
  }
}

}  // namespace buna
