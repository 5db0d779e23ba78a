// The names of Kaldi's tables, `options:file`, taken apart.
#pragma once

#include <string>
#include <string_view>

namespace buna {

struct ReadSpecifier {
  // Throws unless `text` is an rspecifier.
  explicit ReadSpecifier(std::string_view text);

  std::string rxfilename;
  bool script = false;      // scp, not ark
  bool permissive = false;  // p
  bool background = false;  // bg
};

struct WriteSpecifier {
  // Throws unless `text` is a wspecifier.
  explicit WriteSpecifier(std::string_view text);

  bool has_archive = false, has_script = false;
  std::string archive, script;
  bool binary = true;       // b, t
  bool flush = true;        // f, nf
  bool permissive = false;  // p
};

// Whether `text` starts like `ark:` or `scp,p:`, and so is not a file name.
bool is_table_specifier(std::string_view text);

}  // namespace buna
