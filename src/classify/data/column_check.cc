#include "classify/data/column_check.h"

#include <iterator>

#include "base/error.h"
#include "io/fields.h"

namespace buna {
namespace {

struct Column {
  char separator;
  bool last;
};

// A blank stands for fastText's `__label__NAME text`.
constexpr Column kColumns[] = {{'\t', true}, {',', true}, {',', false}, {';', true},
                               {';', false}, {'|', true}, {'|', false}, {' ', false}};

// Empty if the line has no such column. Prose has a blank after its punctuation, and a table none.
std::string_view label_in(std::string_view line, Column column) {
  const size_t at = column.last ? line.rfind(column.separator) : line.find(column.separator);
  if (at == line.npos || at + 1 == line.size()) return {};
  const std::string_view field = column.last ? line.substr(at + 1) : line.substr(0, at);
  if (column.separator == '\t') return field;
  if (column.separator == ' ') return starts_with(field, "__label__") ? field : "";
  return line[at + 1] != ' ' && field.find(' ') == field.npos ? field : "";
}

}  // namespace

void ColumnCheck::add(std::string_view line, int64_t line_number) {
  static_assert(std::size(kColumns) == kKinds);
  ++lines_;
  for (int kind = 0; kind < kKinds; ++kind) {
    const std::string_view label = label_in(trim(line), kColumns[kind]);
    Evidence& evidence = evidence_[kind];
    if (label.empty() || evidence.lines++ > 0) continue;
    evidence.first_line = line_number;
    evidence.first_label = label;
  }
}

void ColumnCheck::finish(const std::string& path) const {
  for (int kind = 0; kind < kKinds; ++kind) {
    const auto& [lines, first_line, label] = evidence_[kind];
    const char separator = kColumns[kind].separator;
    const bool unmistakable = separator == '\t' || separator == ' ' ||
                              (label.size() <= 2 && parse_number<int32_t>(label));
    if (lines < (unmistakable ? 1 : 2) || 10 * lines < 9 * lines_) continue;
    fail(
        "{}:{}: the lines have columns, and {} would be read as part of the text; give the text "
        "alone, or lines text|NUMBER",
        path, first_line, in_quotes(label));
  }
}

}  // namespace buna
