#include "score/text/text_scoring.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "io/option_checks.h"
#include "io/options.h"
#include "score/text/interpolation.h"
#include "score/text/line_scorer.h"
#include "score/text/typed_text.h"

namespace buna {
namespace {

std::unique_ptr<Interpolation> make_interpolation(const ScoringModel& model,
                                                  const TextScoringOptions& options) {
  if (options.arpa.empty()) return nullptr;
  if (model.reversed() || model.vocabulary().subwords() || model.model().is_pretrained()) {
    fail("--arpa needs a model that predicts the next word, as an n-gram does, and not {}",
         model.reversed() ? "the one before" : "the next piece");
  }
  auto interpolation = std::make_unique<Interpolation>(options.arpa, options.arpa_weight);
  if (!options.dev.empty()) {
    LineScorer dev(model, options.scoring.device.num_threads, plain_path(options.dev), false, false,
                   options.running_text);
    interpolation->tune(dev);
  }
  return interpolation;
}

void print_lines(const ScoredLines& lines, bool per_word, Output& out) {
  const WordScore* score = lines.scores.data();
  size_t sentence = 0;
  for (const size_t end : lines.line_ends) {
    double log_prob = 0;
    for (const char* gap = ""; sentence < end; ++sentence) {
      std::string_view rest = lines.sentences[sentence];
      for (bool ended = false; !ended; ++score, gap = " ") {
        const std::string_view word = take_field(&rest);
        ended = word.empty();
        if (per_word) out.print("{}{} {:.4f}", gap, ended ? "</s>" : word, score->log_prob);
        log_prob += score->log_prob;
      }
    }
    if (!per_word) out.print("{:.4f}", log_prob);
    out.write("\n");
  }
  out.flush();
}

}  // namespace

void TextScoringOptions::add_to(Options& options) {
  scoring.device.add_to(options);
  scoring.add_prompt_to(options);
  options.add("summary", &summary, "Print one JSON object with totals and perplexities instead");
  options.add("per-word", &per_word,
              "Print each word with its score instead; the sentence's end is </s>");
  options.add(
      "running-text", &running_text,
      "Score each line after those before it, and favour their words. A blank line starts afresh");
  options.add("normalize-probs", &scoring.normalize,
              "False trusts the model to normalize itself, which is nearly exact and much faster");
  options.add_data_file("arpa", &arpa, "An n-gram model to interpolate with");
  options.add("arpa-weight", &arpa_weight, "Its share of each word's probability");
  options.add_data_file("dev", &dev, "Tune --arpa-weight on this text");
}

void TextScoringOptions::check(const Options& options) const {
  if (summary && per_word) fail("--summary cannot go with --per-word");
  if (!scoring.normalize && (summary || !dev.empty())) {
    fail("--{} cannot go with --normalize-probs=false: a perplexity needs exact scores",
         summary ? "summary" : "dev");
  }
  for (const char* name : {"arpa-weight", "dev"}) {
    if (options.given(name) && arpa.empty()) fail("--{} needs --arpa", name);
  }
  if (options.given("arpa-weight") && !dev.empty()) {
    fail("--dev tunes --arpa-weight; give only one");
  }
  require_within("arpa-weight", arpa_weight, 0, 1);
}

void score_text(const std::string& model_path, const TextScoringOptions& options,
                const FileName& text, Output& out) {
  const auto names = {text.text, options.dev, options.arpa, options.scoring.prompt_file};
  if (std::count(names.begin(), names.end(), "-") > 1) {
    fail("only one of the text, --arpa, --dev and --prompt can be standard input");
  }
  ScoringOptions scoring = options.scoring;
  scoring.read_prompt();
  const ScoringModel model(model_path, scoring);
  require_reader_of_prompt(scoring, model.model().is_pretrained());
  if (options.running_text && model.reversed()) {
    fail("--running-text cannot go with {}, which reads backwards", model_path);
  }
  const std::unique_ptr<Interpolation> interpolation = make_interpolation(model, options);
  if (model.model().is_pretrained()) return score_typed_text(model, options, text, out);
  LineScorer scorer(model, options.scoring.device.num_threads, text, !options.summary, false,
                    options.running_text);
  ScoreSummary totals;
  for (ScoredLines lines; scorer.next(&lines, &totals);) {
    if (interpolation) interpolation->apply(&lines);
    for (const WordScore& word : lines.scores) totals.add_token(word.log_prob, word.known);
    if (!options.summary) print_lines(lines, options.per_word, out);
  }
  if (!options.summary) return;
  if (totals.sentences == 0) fail("{} has no sentences to score", scorer.name());
  totals.has_pieces = model.vocabulary().subwords() != nullptr;
  if (interpolation) totals.arpa_weight = interpolation->weight();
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
    while (window.tokens() < kWindowTokens && (keys.empty() || lines.ready()) &&
           (more = lines.next())) {
      std::string_view rest = trim(lines.line());
      if (rest.empty()) continue;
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
    out.flush();
  }
}

}  // namespace buna
