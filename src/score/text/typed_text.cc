#include "score/text/typed_text.h"

#include <string>
#include <utility>
#include <vector>

#include "io/line_reader.h"
#include "score/text/score_summary.h"
#include "score/text/window_scorer.h"
#include "text/tokenizer/tokenizer.h"

namespace buna {
namespace {

// Enough to keep many threads busy, and few enough for results to come every few seconds.
constexpr int64_t kTypedWindowTokens = 1 << 15;

struct TypedLines {
  std::vector<std::string> texts;
  Sentences tokens;
  Sentences lengths;  // of each line's words, in tokens
};

// No line waits for a later one.
TypedLines read_typed_lines(LineReader& reader, const Tokenizer& tokenizer, bool skips_blanks,
                            WindowScorer& scorer) {
  TypedLines lines;
  while (lines.tokens.tokens() < kTypedWindowTokens && (lines.texts.empty() || reader.ready()) &&
         reader.next()) {
    const bool is_blank = trim(reader.line()).empty();
    if (is_blank) scorer.end_document(lines.tokens);
    if (is_blank && skips_blanks) continue;
    with_context(reader.where(), [&] {
      tokenizer.encode_words(lines.texts.emplace_back(reader.line()), &lines.tokens.ids,
                             &lines.lengths.ids);
    });
    lines.tokens.end_sentence();
    lines.lengths.end_sentence();
    if (is_blank) scorer.end_document(lines.tokens);
  }
  return lines;
}

}  // namespace

void score_typed_text(const ScoringModel& model, const TextScoringOptions& options,
                      const FileName& text, Output& out) {
  LineReader reader(text);
  WindowScorer scorer(model, options.scoring.device.num_threads, options.running_text);
  const Tokenizer& tokenizer = *model.vocabulary().tokenizer();
  ScoreSummary totals;
  totals.has_pieces = true;
  for (TypedLines lines;
       !(lines = read_typed_lines(reader, tokenizer, options.summary, scorer)).texts.empty();) {
    const TokenScores scores = scorer.score(lines.tokens, reader.share_read());
    totals.add_sentences(lines.tokens, scores);
    totals.predictions -= lines.tokens.size();  // the ends
    for (int64_t i = 0, token = 0; i < lines.tokens.size(); ++i, ++token) {
      std::string_view rest = lines.texts[i];
      double of_line = 0;
      const char* gap = "";
      for (const int32_t length : lines.lengths[i]) {
        double of_word = 0;
        for (const int64_t end = token + length; token < end; ++token)
          of_word += scores.log_prob(token);
        totals.add_token(of_word, true);
        of_line += of_word;
        const std::string_view word = take_field(&rest);
        if (options.per_word && !word.empty())
          out.print("{}{} {:.4f}", std::exchange(gap, " "), word, of_word);
      }
      if (options.summary) continue;
      if (!options.per_word) out.print("{:.4f}", of_line);
      out.write("\n");
    }
    out.flush();
  }
  if (!options.summary) return;
  if (totals.predictions == 0) fail("{} has no sentences to score", reader.name());
  out.print("{}\n", totals.json());
}

}  // namespace buna
