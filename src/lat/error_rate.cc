#include "lat/error_rate.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "io/line_reader.h"

namespace buna {
namespace {

struct Edits {
  int32_t errors = std::numeric_limits<int32_t>::max() / 2;  // of what cannot be reached
  int32_t insertions = 0, deletions = 0;
};

Edits inserting(Edits edits) { return {edits.errors + 1, edits.insertions + 1, edits.deletions}; }
Edits deleting(Edits edits) { return {edits.errors + 1, edits.insertions, edits.deletions + 1}; }
Edits better(Edits first, Edits second) { return second.errors < first.errors ? second : first; }

// For some lengths of the reference's beginning, the fewest edits to the words so far. Other
// lengths need more than a bound.
struct Row {
  size_t first = 0;
  std::vector<Edits> cells;

  size_t end() const { return first + cells.size(); }
};

void next_row(Span<const int32_t> reference, const Row& row, int32_t word, int32_t bound,
              Row* next) {
  std::vector<Edits>& cells = next->cells;
  cells.resize(row.cells.size() + (row.end() <= reference.size() ? 1 : 0));
  Edits last = cells[0] = inserting(row.cells[0]);
  for (size_t i = 1; i < cells.size(); ++i) {
    Edits best = row.cells[i - 1];
    best.errors += word != reference[row.first + i - 1];
    if (i < row.cells.size()) best = better(best, inserting(row.cells[i]));
    last = cells[i] = better(best, deleting(last));
  }
  const auto is_within = [bound](const Edits& edits) { return edits.errors <= bound; };
  cells.erase(std::find_if(cells.rbegin(), cells.rend(), is_within).base(), cells.end());
  const auto first = std::find_if(cells.begin(), cells.end(), is_within);
  next->first = row.first + (first - cells.begin());
  cells.erase(cells.begin(), first);
}

void merge(const Row& row, Row* into) {
  if (row.cells.empty()) return;
  if (into->cells.empty()) into->first = row.first;
  const size_t first = std::min(row.first, into->first);
  into->cells.insert(into->cells.begin(), std::exchange(into->first, first) - first, Edits());
  into->cells.resize(std::max(row.end(), into->end()) - first);
  Edits* cell = &into->cells[row.first - first];
  for (const Edits& edits : row.cells) {
    *cell = better(edits, *cell);
    ++cell;
  }
}

// Nothing if the lattice's closest path has more than `bound` errors.
std::optional<Edits> edits_within(Span<const int32_t> reference, const Lattice& lattice,
                                  int32_t bound) {
  ByState<Row> rows(lattice, {});
  int32_t state = lattice.start;
  for (int32_t i = 0; i <= std::min<int64_t>(bound, reference.size()); ++i) {
    rows[state].cells.push_back({i, 0, i});
  }
  Row next;
  for (const Arc& arc : lattice.arcs) {
    if (arc.from != state) rows[std::exchange(state, arc.from)] = Row();
    if (rows[state].cells.empty()) continue;
    if (arc.word != 0) next_row(reference, rows[state], arc.word, bound, &next);
    merge(arc.word != 0 ? next : rows[state], &rows[arc.to]);
  }
  const Row& last = rows[kEndState];
  return last.end() > reference.size() ? std::optional(last.cells.back()) : std::nullopt;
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
  Lattice chain{1, 0, {}, {}};
  for (const int32_t word : words_of(hypothesis)) {
    const int32_t state = chain.num_states++;
    chain.arcs.push_back({state - 1, state, word});
  }
  chain.arcs.push_back({chain.num_states - 1, kEndState});
  return count_oracle_errors(reference, chain);
}

// Ukkonen's method: only the alignments within a bound are tried, and it doubles until one is.
ErrorCounts count_oracle_errors(Span<const int32_t> reference, const Lattice& lattice) {
  if (lattice.num_states == 0) return count_errors(reference, {});
  std::optional<Edits> edits;
  for (int32_t bound = 32; !edits; bound *= 2) edits = edits_within(reference, lattice, bound);
  return {static_cast<int64_t>(reference.size()), edits->insertions, edits->deletions,
          edits->errors - edits->insertions - edits->deletions};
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
