#include "rnnlm/text_scoring.h"

#include <vector>

#include "rnnlm/score_summary.h"
#include "rnnlm/scorer/batch_scorer.h"
#include "text/text_encoder.h"

namespace buna {
namespace {

// Enough text at a time to keep many threads busy.
constexpr int64_t kWindowTokens = 1 << 20;

}  // namespace

void score_text(const ScoringModel& model, int threads, const FileName& text, bool summary,
                Output& out) {
  SentenceReader reader(text);
  BatchScorer scorer(model, threads);
  TextEncoder encoder(model.vocabulary());
  ScoreSummary totals;
  for (bool more = true; more;) {
    Sentences window;
    std::vector<int64_t> line_ends;  // in tokens
    while (window.tokens() < kWindowTokens && (more = reader.next_line())) {
      encoder.encode_line(reader, &window);
      if (summary) continue;
      if (reader.sentences().empty()) window.end_sentence();
      line_ends.push_back(window.tokens());
    }
    if (model.reversed()) window.reverse();
    const TokenScores scores = scorer.score(window);
    if (summary) totals.add(window, scores, model.vocabulary().unk());
    int64_t token = 0;
    for (const int64_t end : line_ends) {
      double log_prob = 0;
      for (; token < end; ++token) log_prob += scores.log_prob(token);
      out.print("{:.4f}\n", log_prob);
    }
  }
  encoder.warn_of_mismatch(reader.lines().name());
  if (!summary) return;
  if (totals.sentences == 0) fail("{} has no sentences to score", reader.lines().name());
  out.print("{}\n", totals.json());
}

void score_keyed_ids(const ScoringModel& model, int threads, const FileName& text,
                     const std::string& embedding_name, Output& out) {
  LineReader lines(text, Encoding::kAnyBytes);
  BatchScorer scorer(model, threads);
  const int32_t vocab_size = model.vocab_size();
  for (bool more = true; more;) {
    Sentences window;
    std::vector<std::string> keys;
    while (window.tokens() < kWindowTokens && (more = lines.next_nonblank())) {
      std::string_view rest = lines.line();
      keys.emplace_back(take_field(&rest));
      for (std::string_view field; !(field = take_field(&rest)).empty();) {
        const auto word = lines.number<int64_t>(field, "a word id");
        if (word < 1 || word >= vocab_size) {
          lines.fail("the word id {} is outside 1 to {}, the words of {}", word, vocab_size - 1,
                     embedding_name);
        }
        window.ids.push_back(static_cast<int32_t>(word));
      }
      window.end_sentence();
    }
    const TokenScores scores = scorer.score(window);
    for (int64_t i = 0, token = 0; i < window.size(); ++i) {
      out.write(keys[i]);
      for (size_t n = 0; n <= window[i].size(); ++n) out.print(" {:g}", scores.log_prob(token++));
      out.write("\n");
    }
  }
}

}  // namespace buna
