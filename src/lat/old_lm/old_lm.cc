#include "lat/old_lm/old_lm.h"

#include <utility>

#include "io/fields.h"
#include "lat/formats/fst_file.h"
#include "text/words/symbols.h"

namespace buna {
namespace {

SpecialLabels special_labels_in(const WordTable& labels) {
  const auto find = [&](Symbol symbol) {
    const SymbolName& name = kSymbolNames[static_cast<size_t>(symbol)];
    const int32_t usual = labels.find(name.usual);
    return usual != kNoWord ? usual : labels.find(name.upper_case);
  };
  return {find(Symbol::kBos), find(Symbol::kEos), find(Symbol::kUnknown)};
}

std::unique_ptr<OldLm> read_matching_const_arpa(Input& input, const WordTable& labels) {
  std::unique_ptr<OldLm> lm = read_const_arpa(input, special_labels_in(labels).unk);
  const int32_t end = lm->end_label();
  if (end < 0 || end >= labels.size() || symbol_of(labels[end]) != Symbol::kEos) {
    fail(
        "</s> has the id {} in {}, but not in the word list; give the recogniser's words.txt as "
        "--words",
        end, input.name());
  }
  return lm;
}

}  // namespace

std::unique_ptr<OldLm> read_old_lm(const std::string& path, WordTable* labels) {
  Input input(plain_path(path));
  const std::string_view first = input.look_ahead(kFstMagic.size());
  if (starts_with(first, kFstMagic)) {
    return read_grammar_fst(input, special_labels_in(*labels), labels);
  }
  if (starts_with(first, {"\0B", 2})) return read_matching_const_arpa(input, *labels);
  return read_arpa(std::move(input), labels);
}

}  // namespace buna
