#include "lat/old_lm/old_lm.h"

#include <filesystem>

#include "io/fields.h"
#include "lat/formats/fst_file.h"

namespace buna {

std::unique_ptr<OldLm> read_old_lm(const std::string& path, WordTable* labels) {
  const FileName name = plain_path(path);
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
    Input input(name, Decompress::kByExtension);
    const std::string_view first = input.look_ahead(kFstMagic.size());
    if (starts_with(first, kFstMagic)) return read_grammar_fst(name);
    if (starts_with(first, {"\0B", 2})) return read_const_arpa(name);
  }
  return read_arpa(name, labels);
}

}  // namespace buna
