#include "io/file_name.h"

#include <sys/stat.h>
#include <unistd.h>

#include <optional>

#include "base/error.h"
#include "io/fields.h"
#include "io/kaldi/table_specifier.h"

namespace buna {
namespace {

using Kind = Location::Kind;

Location locate_file(const FileName& name, const char* command_form) {
  const std::string& text = name.text;
  if (text == "-" || (name.extended && text.empty())) return {Kind::kStandardStream, ""};
  if (text.empty()) fail("a file name is empty");
  if (!name.extended) return {Kind::kFile, text};

  if (trim(text) != text) fail("the file name '{}' starts or ends with white space", text);
  if (is_table_specifier(text)) fail("'{}' names a table, but a file name is wanted here", text);
  if (text.find('|') != std::string::npos) {
    fail("the `|` in '{}' is misplaced; a command here is written `{}`", text, command_form);
  }
  return {Kind::kFile, text};
}

// The N of `file:N`.
std::optional<int64_t> offset_in(const FileName& name) {
  const size_t last = name.text.find_last_not_of("0123456789");
  if (!name.extended || last == std::string::npos || name.text[last] != ':') return std::nullopt;
  return parse_number<int64_t>(std::string_view(name.text).substr(last + 1));
}

}  // namespace

Location locate_input(const FileName& name) {
  if (name.extended && ends_with(name.text, "|") && !starts_with(name.text, "|")) {
    return {Kind::kCommand, std::string(trim({name.text.data(), name.text.size() - 1}))};
  }
  Location location = locate_file(name, "command |");
  if (const std::optional<int64_t> offset = offset_in(name)) {
    location.target.erase(location.target.rfind(':'));
    location.offset = *offset;
  }
  return location;
}

Location locate_output(const FileName& name) {
  if (name.extended && starts_with(name.text, "|")) {
    return {Kind::kCommand, std::string(trim(std::string_view(name.text).substr(1)))};
  }
  if (offset_in(name)) fail("cannot write to '{}': only an input can have an offset", name.text);
  return locate_file(name, "| command");
}

bool is_live(const FileName& name) {
  const Location location = locate_input(name);
  if (location.kind == Kind::kCommand) return true;
  struct stat status {};
  const int result = location.kind == Kind::kFile ? stat(location.target.c_str(), &status)
                                                  : fstat(STDIN_FILENO, &status);
  return result == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

}  // namespace buna
