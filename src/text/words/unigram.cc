#include "text/words/unigram.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "io/line_reader.h"
#include "io/output.h"
#include "text/decimal.h"

namespace buna {

std::vector<double> unigram_probs(const Vocabulary& vocabulary, std::vector<double> counts,
                                  double smoothing) {
  BUNA_ASSERT(counts.size() == static_cast<size_t>(vocabulary.size()));
  const std::vector<int32_t> never_predicted = {0, vocabulary.bos(), vocabulary.brk()};
  for (const int32_t id : never_predicted) counts[id] = 0;
  const double seen = std::count_if(counts.begin(), counts.end(), [](double c) { return c > 0; });
  if (seen == 0) fail("there are no words to estimate unigram probabilities from");

  const double extra =
      smoothing * seen / static_cast<double>(counts.size() - never_predicted.size());
  for (double& count : counts) count += extra;
  for (const int32_t id : never_predicted) counts[id] = 0;
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  for (double& count : counts) count /= total;
  return counts;
}

std::vector<double> read_unigram_probs(const FileName& name, int word_count) {
  constexpr double kUnread = -1;
  std::vector<double> probs(word_count, kUnread);
  LineReader lines(name);
  while (lines.next_nonblank()) {
    const std::vector<std::string_view>& fields = lines.fields();
    if (fields.size() != 2) {
      lines.fail("expected `id probability`, found {}", in_quotes(lines.line()));
    }
    const auto id = lines.number<int32_t>(fields[0], "a word id");
    if (id < 0 || id >= word_count) lines.fail("there is no word {} among {}", id, word_count);
    if (probs[id] != kUnread) lines.fail("word {} is listed twice", id);
    probs[id] = lines.number<double>(fields[1], "a probability");
    if (probs[id] < 0 || probs[id] > 1) lines.fail("{} is not a probability", fields[1]);
  }
  const auto missing = std::find(probs.begin(), probs.end(), kUnread);
  if (missing != probs.end()) {
    fail("{} lacks word {} of the vocabulary's {}", lines.name(), missing - probs.begin(),
         word_count);
  }
  return probs;
}

void write_unigram_probs(const FileName& name, const std::vector<double>& probs) {
  Output output(name, Durability::kOnDisk);
  for (size_t id = 0; id < probs.size(); ++id) {
    output.print("{} {}\n", id, exact_decimal(probs[id]));
  }
  output.close();
}

}  // namespace buna
