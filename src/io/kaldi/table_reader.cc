#include "io/kaldi/table_reader.h"

#include "base/log.h"

namespace buna {
namespace {

// Empty at the end of the archive.
std::string read_key(Input& archive) {
  KaldiReader reader(archive);
  if (reader.binary()) reader.fail("expected an archive's key, found an object without one");
  std::string key(reader.peek_token());
  archive.skip(key.size());
  // A line end belongs to the object: a text lattice starts with one.
  const int separator = archive.peek();
  if (separator == ' ' || separator == '\t') {
    archive.skip(1);
  } else if (!key.empty() && !is_space(separator)) {
    reader.fail_expecting("an object after the key " + in_quotes(key));
  }
  return key;
}

}  // namespace

TableCursor::TableCursor(const ReadSpecifier& specifier) : permissive_(specifier.permissive) {
  if (specifier.script) {
    script_.emplace(extended_name(specifier.rxfilename), Encoding::kAnyBytes);
  } else {
    archive_.emplace(extended_name(specifier.rxfilename));
  }
}

bool TableCursor::next(std::string* key, const ReadObject& read) {
  if (script_) return next_in_script(*script_, key, read);
  if (archive_ && next_in_archive(*archive_, key, read)) return true;
  archive_.reset();
  return false;
}

bool TableCursor::next_in_archive(Input& archive, std::string* key, const ReadObject& read) const {
  const bool first = archive.position() == 0;
  key->clear();
  try {
    *key = read_key(archive);
    if (key->empty()) return false;
    KaldiReader reader(archive);
    read(reader);
    return true;
  } catch (const Error& error) {
    const std::string entry = key->empty() ? "" : fmt::format(" (in entry {})", in_quotes(*key));
    // Not even with `p` is a file of another kind an archive that ends early.
    if (const std::string_view kind = archive.kind();
        first && !kind.empty() && !starts_with(kind, "a Kaldi archive")) {
      fail("{} is {}, not an archive", archive.name(), kind);
    }
    if (!permissive_) fail("{}{}", error.what(), entry);
    archive.close();
    BUNA_WARN("Taking the archive to end here: {}{}", error.what(), entry);
    return false;
  }
}

bool TableCursor::next_in_script(LineReader& script, std::string* key,
                                 const ReadObject& read) const {
  while (script.next_nonblank()) {
    const auto [line_key, rxfilename] = parse_script_line(script);
    *key = line_key;
    try {
      read_kaldi_file(extended_name(rxfilename), read);
      return true;
    } catch (const Error& error) {
      if (!permissive_) script.fail("{}", error.what());
      BUNA_WARN("Skipping {}: {}", script.where(), error.what());
    }
  }
  return false;
}

std::pair<std::string, std::string> parse_script_line(const LineReader& script) {
  std::string_view rest = script.line();
  const std::string_view key = take_field(&rest);
  rest = trim(rest);
  if (rest.empty()) script.fail("expected a key and a file name, found {}", in_quotes(key));
  return {std::string(key), std::string(rest)};
}

}  // namespace buna
