#include "lat/errors/oracle.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "lat/paths.h"

namespace buna {
namespace {

constexpr size_t kBand = 64;

struct EditCount {
  int32_t errors = std::numeric_limits<int32_t>::max() / 2;  // of what cannot be reached
  int32_t insertions = 0, deletions = 0;

  EditCount inserting() const { return {errors + 1, insertions + 1, deletions}; }
  EditCount deleting() const { return {errors + 1, insertions, deletions + 1}; }
  void improve(const EditCount& other) {
    if (other.errors < errors) *this = other;
  }
};

// For some lengths of the reference's beginning, the fewest edits that reach a state.
struct EditRow {
  size_t first = 0;
  std::vector<EditCount> cells;

  size_t end() const { return first + cells.size(); }
  EditCount& at(size_t length) { return cells[length - first]; }
  const EditCount& at(size_t length) const { return cells[length - first]; }
};

// Where the rows do not overlap, the path is lost, but the cheapest one never is.
void follow_arc(Span<const int32_t> reference, const EditRow& from, int32_t word, EditRow* to) {
  const size_t end = std::min(from.end(), to->end());
  for (size_t i = std::max(from.first, to->first); i < end; ++i) {
    to->at(i).improve(word == 0 ? from.at(i) : from.at(i).inserting());
  }
  if (word == 0) return;
  const size_t paired_end = std::min(from.end() + 1, to->end());
  for (size_t i = std::max(from.first + 1, to->first); i < paired_end; ++i) {
    EditCount paired = from.at(i - 1);
    paired.errors += word != reference[i - 1] + 1;
    if (paired.errors <= to->at(i).errors) to->at(i) = paired;
  }
}

void allow_deletions(EditRow* row) {
  for (size_t i = 1; i < row->cells.size(); ++i)
    row->cells[i].improve(row->cells[i - 1].deleting());
}

// For each number of words of the cheapest path, how many of the reference they account for; and
// then the reference's length.
std::vector<size_t> reference_positions(Span<const int32_t> reference, const Path& cheapest) {
  std::vector<int32_t> words = words_of(cheapest);
  for (int32_t& word : words) --word;
  std::vector<size_t> positions{0};
  size_t position = 0;
  for (const Edit edit : align(reference, words)) {
    position += edit != Edit::kInsertion;
    if (edit != Edit::kDeletion) positions.push_back(position);
  }
  positions.push_back(reference.size());
  return positions;
}

// For each state, the number of words on the cheapest way to it.
ByState<size_t> depths_of(const Lattice& lattice, const CostScales& scales, const Path& cheapest) {
  ByState<double> costs(lattice, std::numeric_limits<double>::infinity());
  ByState<size_t> depths(lattice, 0);
  costs[lattice.start] = 0;
  for (const Arc& arc : lattice.arcs) {
    const double cost = costs[arc.from] + scales.cost(arc);
    if (!(cost < costs[arc.to])) continue;
    costs[arc.to] = cost;
    depths[arc.to] = depths[arc.from] + (arc.word != 0);
  }
  // Ties may have fallen another way.
  for (const Arc* arc : cheapest) depths[arc->to] = depths[arc->from] + (arc->word != 0);
  return depths;
}

}  // namespace

ErrorCounts count_oracle_errors(Span<const int32_t> reference, const Lattice& lattice,
                                const CostScales& scales) {
  if (lattice.num_states == 0) return count_errors(reference, {});
  const Path cheapest = best_path(lattice, scales);
  const std::vector<size_t> positions = reference_positions(reference, cheapest);
  const ByState<size_t> depths = depths_of(lattice, scales, cheapest);
  ByState<EditRow> rows(lattice, {});
  const auto row_of = [&](int32_t state) {
    EditRow* row = &rows[state];
    if (!row->cells.empty()) return row;
    const size_t depth = std::min(depths[state], positions.size() - 2);
    row->first = positions[depth] - std::min(positions[depth], kBand);
    row->cells.resize(std::min(positions[depth + 1] + kBand, reference.size()) + 1 - row->first);
    return row;
  };
  int32_t state = lattice.start;
  row_of(state)->at(0) = {0, 0, 0};
  allow_deletions(&rows[state]);
  for (const Arc& arc : lattice.arcs) {
    if (arc.from != state) {
      rows[std::exchange(state, arc.from)] = EditRow();
      allow_deletions(&rows[state]);
    }
    follow_arc(reference, rows[state], arc.word, row_of(arc.to));
  }
  allow_deletions(&rows[kEndState]);
  const EditCount best = rows[kEndState].at(reference.size());
  return {static_cast<int64_t>(reference.size()), best.insertions, best.deletions,
          best.errors - best.insertions - best.deletions};
}

}  // namespace buna
