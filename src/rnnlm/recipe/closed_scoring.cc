#include "rnnlm/recipe/closed_scoring.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "rnnlm/inference/text_scoring.h"
#include "rnnlm/scorer/batch_scorer.h"
#include "text/known_words.h"
#include "text/text_encoder.h"

namespace buna {
namespace {

constexpr int64_t kTokensAtOnce = 1 << 20;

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
  SentenceReader reader(plain_path(text_path));
  TextEncoder encoder(model.vocabulary());
  BatchScorer scorer(model, threads);
  double log_prob = 0;
  int64_t terms = 0;
  for (bool more = true; more;) {
    Sentences sentences;
    std::vector<int32_t> word_lengths;
    while (sentences.tokens() < kTokensAtOnce && (more = reader.next_line())) {
      require_known_words(reader, model.vocabulary(), kAdvice);
      encoder.encode_line(reader, &sentences, &word_lengths);
    }
    if (model.reversed()) sentences.reverse();
    const TokenScores scores = scorer.score(sentences);
    for (int64_t token = 0; token < sentences.tokens(); ++token) log_prob += scores.log_prob(token);
    terms += static_cast<int64_t>(word_lengths.size()) + sentences.size();
  }
  if (terms == 0) fail("{} has no sentences to score", reader.lines().name());
  return std::exp(-log_prob / static_cast<double>(terms));
}

void write_sentence_costs(const ScoringModel& model, int threads, bool reverse,
                          const std::string& work_directory, const std::string& in,
                          const std::string& out) {
  std::filesystem::create_directories(work_directory);
  const std::string ids = work_directory + "/text.int", scores = work_directory + "/loglikes.rnn";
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
