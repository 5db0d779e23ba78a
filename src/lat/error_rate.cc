#include "lat/error_rate.h"

#include <algorithm>

#include "io/line_reader.h"

namespace buna {
namespace {

// For each length of the reference's beginning, the fewest edits to the words so far.
using Row = std::vector<ErrorCounts>;

ErrorCounts plus_one(ErrorCounts counts, int64_t ErrorCounts::*kind) {
  ++(counts.*kind);
  return counts;
}

void keep_better(const ErrorCounts& candidate, ErrorCounts* best) {
  if (candidate.errors() < best->errors()) *best = candidate;
}

Row first_row(Span<const int32_t> reference) {
  Row row(reference.size() + 1, {static_cast<int64_t>(reference.size())});
  for (size_t i = 0; i < row.size(); ++i) row[i].deletions = static_cast<int64_t>(i);
  return row;
}

Row next_row(Span<const int32_t> reference, const Row& row, int32_t word) {
  Row next(row.size(), plus_one(row[0], &ErrorCounts::insertions));
  for (size_t i = 1; i < row.size(); ++i) {
    next[i] = row[i - 1];
    next[i].substitutions += word != reference[i - 1];
    keep_better(plus_one(row[i], &ErrorCounts::insertions), &next[i]);
    keep_better(plus_one(next[i - 1], &ErrorCounts::deletions), &next[i]);
  }
  return next;
}

}  // namespace

ErrorCounts& ErrorCounts::operator+=(const ErrorCounts& other) {
  words += other.words;
  insertions += other.insertions;
  deletions += other.deletions;
  substitutions += other.substitutions;
  return *this;
}

std::string ErrorCounts::summary() const {
  return fmt::format("%WER {:.2f} [ {} / {}, {} ins, {} del, {} sub ]",
                     100.0 * errors() / std::max<int64_t>(words, 1), errors(), words, insertions,
                     deletions, substitutions);
}

ErrorCounts count_errors(Span<const int32_t> reference, const Path& hypothesis) {
  Row row = first_row(reference);
  for (const int32_t word : words_of(hypothesis)) row = next_row(reference, row, word);
  return row.back();
}

ErrorCounts count_oracle_errors(Span<const int32_t> reference, const Lattice& lattice) {
  if (lattice.num_states == 0) return count_errors(reference, {});
  ByState<Row> rows(lattice, {});
  rows[lattice.start] = first_row(reference);
  int32_t state = lattice.start;
  for (const Arc& arc : lattice.arcs) {
    if (arc.from != state) rows[std::exchange(state, arc.from)] = Row();
    Row row = arc.word == 0 ? rows[state] : next_row(reference, rows[state], arc.word);
    for (size_t i = 0; i < rows[arc.to].size(); ++i) keep_better(rows[arc.to][i], &row[i]);
    rows[arc.to] = std::move(row);
  }
  return rows[kEndState].back();
}

References::References(const FileName& name) {
  for (LineReader lines(name); lines.next_nonblank();) {
    std::string_view words = lines.line();
    const std::string_view key = take_field(&words);
    if (!lines_.emplace(key, words).second) {
      lines.fail("the key {} is listed twice; each line must be `key words...`", in_quotes(key));
    }
  }
}

std::optional<std::vector<int32_t>> References::find(const Utterance& utterance,
                                                     const WordTable& labels) const {
  const auto line = lines_.find(utterance.key);
  if (line == lines_.end()) return std::nullopt;
  std::vector<std::string_view> words;
  split_fields(line->second, &words);
  std::vector<int32_t> reference;
  reference.reserve(words.size());
  for (const std::string_view word : words) {
    if (is_spoken(word)) reference.push_back(utterance.find_label(labels, word));
  }
  return reference;
}

}  // namespace buna
