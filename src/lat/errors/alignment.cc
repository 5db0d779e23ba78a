#include "lat/errors/alignment.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

namespace buna {
namespace {

using WordIds = Span<const int32_t>;

// Longer sequences are halved until their table has no more cells than this.
constexpr size_t kMostTableCells = size_t{1} << 18;

// Of equally good alignments, it takes the one whose counts Kaldi's compute-wer prints.
void align_by_table(WordIds reference, WordIds hypothesis, std::vector<Edit>* edits) {
  const size_t width = reference.size() + 1;
  std::vector<Edit> last_edit((hypothesis.size() + 1) * width, Edit::kDeletion);
  std::vector<int32_t> row(width);
  for (size_t r = 0; r < width; ++r) row[r] = static_cast<int32_t>(r);
  for (size_t h = 1; h <= hypothesis.size(); ++h) {
    int32_t diagonal = row[0]++;
    last_edit[h * width] = Edit::kInsertion;
    for (size_t r = 1; r < width; ++r) {
      const bool same = reference[r - 1] == hypothesis[h - 1];
      const int32_t paired = diagonal + !same, inserted = row[r] + 1, deleted = row[r - 1] + 1;
      diagonal = row[r];
      row[r] = std::min({paired, inserted, deleted});
      last_edit[h * width + r] = paired < std::min(inserted, deleted)
                                     ? (same ? Edit::kMatch : Edit::kSubstitution)
                                     : (deleted < inserted ? Edit::kDeletion : Edit::kInsertion);
    }
  }
  const auto first = static_cast<std::ptrdiff_t>(edits->size());
  for (size_t h = hypothesis.size(), r = reference.size(); h + r > 0;) {
    const Edit edit = edits->emplace_back(last_edit[h * width + r]);
    h -= edit != Edit::kDeletion;
    r -= edit != Edit::kInsertion;
  }
  std::reverse(edits->begin() + first, edits->end());
}

// Hirschberg's halving, over Myers's bit vectors.
class LongAligner {
 public:
  explicit LongAligner(size_t word_count) : places_(word_count) {}

  void align(WordIds reference, WordIds hypothesis, std::vector<Edit>* edits) {
    if (reference.size() < 2 || reference.size() * hypothesis.size() <= kMostTableCells) {
      align_by_table(reference, hypothesis, edits);
      return;
    }
    const size_t half = reference.size() / 2;
    const WordIds head(reference.data(), half), tail(&reference[half], reference.size() - half);
    const size_t cut = best_cut(head, tail, hypothesis);
    align(head, {hypothesis.data(), cut}, edits);
    align(tail, {hypothesis.data() + cut, hypothesis.size() - cut}, edits);
  }

 private:
  static std::vector<int32_t> backwards(WordIds words) {
    return {std::make_reverse_iterator(words.end()), std::make_reverse_iterator(words.begin())};
  }

  size_t best_cut(WordIds head, WordIds tail, WordIds hypothesis) {
    std::vector<int32_t> totals = distances(head, hypothesis);
    const std::vector<int32_t> to_end = distances(backwards(tail), backwards(hypothesis));
    for (size_t i = 0; i < totals.size(); ++i) totals[i] += to_end[hypothesis.size() - i];
    return std::min_element(totals.begin(), totals.end()) - totals.begin();
  }

  // From all of `reference` to each beginning of `hypothesis`.
  std::vector<int32_t> distances(WordIds reference, WordIds hypothesis) {
    std::vector<int8_t> steps(hypothesis.size(), 1);  // between a row's neighbouring cells
    for (size_t first = 0; first < reference.size(); first += 64) {
      const size_t rows = std::min<size_t>(64, reference.size() - first);
      for (size_t r = 0; r < rows; ++r) places_[reference[first + r]] |= uint64_t{1} << r;
      uint64_t rising = ~uint64_t{0}, falling = 0;  // down the column
      for (size_t h = 0; h < hypothesis.size(); ++h) {
        const uint64_t grew = steps[h] > 0, shrank = steps[h] < 0;
        const uint64_t free = places_[hypothesis[h]] | falling | shrank;
        const uint64_t level = (((free & rising) + rising) ^ rising) | free;  // on the diagonal
        const uint64_t grows = falling | ~(level | rising), shrinks = rising & level;
        steps[h] = static_cast<int8_t>((grows >> (rows - 1) & 1) - (shrinks >> (rows - 1) & 1));
        falling = (grows << 1 | grew) & level;
        rising = (shrinks << 1 | shrank) | ~((grows << 1 | grew) | level);
      }
      for (size_t r = 0; r < rows; ++r) places_[reference[first + r]] = 0;
    }
    std::vector<int32_t> row{static_cast<int32_t>(reference.size())};
    for (const int8_t step : steps) row.push_back(row.back() + step);
    return row;
  }

  std::vector<uint64_t> places_;  // by word: where 64 words of the reference have it
};

}  // namespace

std::vector<Edit> align(WordIds reference, WordIds hypothesis) {
  std::vector<Edit> edits;
  int32_t largest = 0;
  for (const WordIds words : {reference, hypothesis}) {
    for (const int32_t word : words) largest = std::max(largest, word);
  }
  LongAligner(size_t{1} + largest).align(reference, hypothesis, &edits);
  return edits;
}

double ErrorCounts::percent() const {
  return 100.0 * static_cast<double>(errors()) / static_cast<double>(std::max<int64_t>(words, 1));
}

ErrorCounts& ErrorCounts::operator+=(const ErrorCounts& other) {
  words += other.words;
  insertions += other.insertions;
  deletions += other.deletions;
  substitutions += other.substitutions;
  return *this;
}

std::string ErrorCounts::summary() const {
  return fmt::format("%WER {:.2f} [ {} / {}, {} ins, {} del, {} sub ]", percent(), errors(), words,
                     insertions, deletions, substitutions);
}

ErrorCounts count_edits(Span<const Edit> edits) {
  ErrorCounts counts;
  for (const Edit edit : edits) {
    counts.words += edit != Edit::kInsertion;
    counts.insertions += edit == Edit::kInsertion;
    counts.deletions += edit == Edit::kDeletion;
    counts.substitutions += edit == Edit::kSubstitution;
  }
  return counts;
}

}  // namespace buna
