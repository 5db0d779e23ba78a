#include "rnnlm/text_scoring.h"

#include <utility>
#include <vector>

#include "nnet3/model_file.h"
#include "rnnlm/model_directory.h"
#include "rnnlm/score_summary.h"
#include "text/text_encoder.h"
#include "text/weighted_text.h"

namespace buna {
namespace {

// Enough text at a time to fill batches with sentences of one length.
constexpr int64_t kWindowTokens = 1 << 18;

// A model on a device, ready to score.
class LoadedModel {
 public:
  LoadedModel(Device& device, NetworkSpec network, EmbeddingSpec embedding, int32_t bos,
              int32_t eos)
      : embedding_(device, std::exchange(embedding, {})),
        words_(embedding_.all_words()),
        network_(device, std::move(network), Network::Purpose::kScoring),
        scorer_(network_, bos, eos) {}

  TokenScores score(const Sentences& sentences, bool normalize) {
    return scorer_.score(sentences, words_, normalize);
  }

 private:
  Embedding embedding_;
  ConstView words_;
  Network network_;
  SentenceScorer scorer_;
};

}  // namespace

void score_text(Device& device, const std::string& model_directory, const FileName& text,
                bool summary, Output& out) {
  SentenceReader reader(text);
  auto [vocabulary, network, embedding] = read_model_directory(model_directory);
  LoadedModel model(device, std::move(network), std::move(embedding), vocabulary.bos(),
                    vocabulary.eos());
  TextEncoder encoder(vocabulary);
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
    const TokenScores scores = model.score(window, true);
    totals.add(window, scores, vocabulary.unk());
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

void score_keyed_ids(Device& device, const KeyedScoringOptions& options, Output& out) {
  LineReader lines(extended_name(options.text), Encoding::kAnyBytes);
  NetworkSpec network = read_nnet3(options.rnnlm);
  EmbeddingSpec embedding =
      read_embedding(extended_name(options.embedding), {}, network, options.rnnlm);
  const int vocab_size = embedding.vocab_size();
  check_symbol_option("bos-symbol", options.bos, vocab_size);
  check_symbol_option("eos-symbol", options.eos, vocab_size);
  check_symbols(options.rnnlm, options.bos, options.eos);
  LoadedModel model(device, std::move(network), std::move(embedding), options.bos, options.eos);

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
                     options.embedding);
        }
        window.ids.push_back(static_cast<int32_t>(word));
      }
      window.end_sentence();
    }
    const TokenScores scores = model.score(window, options.normalize);
    for (int64_t i = 0, token = 0; i < window.size(); ++i) {
      out.write(keys[i]);
      for (size_t n = 0; n <= window[i].size(); ++n) out.print(" {:g}", scores.log_prob(token++));
      out.write("\n");
    }
  }
}

}  // namespace buna
