#include "recipe/closed_scoring.h"

#include <algorithm>
#include <filesystem>

#include "score/text/line_scorer.h"
#include "score/text/text_scoring.h"

namespace buna {
namespace {

constexpr const char* kAdvice = "replace it, or use rnnlm-score, which scores it as unknown";

void write_keyed_ids(const Vocabulary& vocabulary, bool reverse, const std::string& in,
                     const std::string& out) {
  Output output(plain_path(out));
  std::vector<int32_t> ids;
  for (LineReader lines(plain_path(in)); lines.next_nonblank();) {
    const std::vector<std::string_view>& fields = lines.fields();
    ids.clear();
    for (size_t i = 1; i < fields.size(); ++i) {
      const int32_t id = vocabulary.find(fields[i]);
      const bool wraps =
          (i == 1 && id == vocabulary.bos()) || (i + 1 == fields.size() && id == vocabulary.eos());
      if (id <= 0 && !vocabulary.subwords()) {
        lines.fail("{} is not in the vocabulary; {}", in_quotes(fields[i]), kAdvice);
      }
      if (!wraps) vocabulary.spell(fields[i], &ids);
    }
    if (reverse) std::reverse(ids.begin(), ids.end());
    output.write(fields[0]);
    for (const int32_t id : ids) output.print(" {}", id);
    output.write("\n");
  }
  output.close();
}

}  // namespace

double closed_perplexity(const ScoringModel& model, int threads, const std::string& text_path) {
  LineScorer scorer(model, threads, plain_path(text_path), /*line_for_line=*/false,
                    /*verbatim=*/!model.vocabulary().subwords());
  scorer.refuse_unknown_words(kAdvice);
  ScoreSummary totals;
  for (ScoredLines lines; scorer.next(&lines);) {
    for (const WordScore& word : lines.scores) totals.add_token(word.log_prob, word.known);
  }
  if (totals.tokens == 0) fail("{} has no sentences to score", scorer.name());
  return totals.perplexity();
}

void write_sentence_costs(const ScoringModel& model, int threads, bool reverse,
                          const std::string& work_directory, const std::string& in,
                          const std::string& out) {
  std::filesystem::create_directories(work_directory);
  const std::string ids = work_directory + "/text.int", scores = work_directory + "/loglikes.rnn";
  for (const std::string& output : {ids, scores, out}) {
    std::error_code missing;
    if (!std::filesystem::is_regular_file(in, missing)) break;
    if (!std::filesystem::equivalent(in, output, missing)) continue;
    fail("{} would overwrite the input, {}", output, in);
  }
  write_keyed_ids(model.vocabulary(), reverse || model.reversed(), in, ids);
  Output word_scores(plain_path(scores));
  score_keyed_ids(model, threads, plain_path(ids), "the model", word_scores);
  word_scores.close();

  Output costs(plain_path(out));
  for (LineReader lines(plain_path(scores)); lines.next();) {
    const std::vector<std::string_view>& fields = lines.fields();
    double cost = 0;
    for (size_t i = 1; i < fields.size(); ++i) cost -= lines.number<double>(fields[i], "a score");
    costs.print("{} {:.8g}\n", fields[0], cost);
  }
  costs.close();
}

}  // namespace buna
