#include "lat/old_lm/old_lm.h"

#include <filesystem>

#include "io/fields.h"
#include "lat/formats/fst_file.h"
#include "text/symbols.h"

namespace buna {
namespace {

std::unique_ptr<OldLm> read_matching_const_arpa(const FileName& name, const WordTable& labels) {
  std::unique_ptr<OldLm> lm = read_const_arpa(name);
  const int32_t end = lm->end_label();
  if (end < 0 || end >= labels.size() || symbol_of(labels[end]) != Symbol::kEos) {
    fail(
        "</s> has the id {} in {}, but not in the word list; give the recogniser's words.txt as "
        "--words",
        end, name.text);
  }
  return lm;
}

}  // namespace

std::unique_ptr<OldLm> read_old_lm(const std::string& path, WordTable* labels) {
  const FileName name = plain_path(path);
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
    Input input(name);
    const std::string_view first = input.look_ahead(kFstMagic.size());
    if (starts_with(first, kFstMagic)) return read_grammar_fst(name);
    if (starts_with(first, {"\0B", 2})) return read_matching_const_arpa(name, *labels);
  }
  return read_arpa(name, labels);
}

}  // namespace buna
