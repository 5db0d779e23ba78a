#include "rnnlm/fit/fit_data.h"

#include <unistd.h>

#include "base/log.h"
#include "base/random.h"
#include "rnnlm/fit/initial_model.h"
#include "text/text_encoder.h"

namespace buna {
namespace {

// Parses it too, so that a mistake is reported before hours of text are read.
std::string read_checked_xconfig(const std::string& path) {
  if (path.empty()) return kDefaultXconfig;
  std::string text = read_text(plain_path(path));
  parse_fit_xconfig(text, path, 0);
  return text;
}

Corpus read_corpus(const FitOptions& options) {
  if (!options.dev.empty() && options.dev != "-" && access(options.dev.c_str(), R_OK) != 0) {
    fail_with_errno("cannot read the dev text " + options.dev);
  }
  CorpusOptions corpus;
  corpus.spool_directory = options.directory;
  corpus.limits = options.vocabulary;
  corpus.hold_out = options.dev.empty();
  std::optional<Vocabulary> vocabulary;
  if (!options.words.empty()) vocabulary = Vocabulary::from_word_list(plain_path(options.words));
  return {options.texts, corpus, std::move(vocabulary)};
}

template <typename Values>
uint64_t hash(const Values& values, uint64_t seed) {
  for (const auto value : values) {
    seed = mix(seed, static_cast<std::make_unsigned_t<decltype(value)>>(value));
  }
  return seed;
}

}  // namespace

FitData::FitData(const FitOptions& options)
    : xconfig(read_checked_xconfig(options.xconfig)),
      corpus(read_corpus(options)),
      dev(options.dev.empty() ? corpus.dev()
                              : read_sentences(plain_path(options.dev), corpus.vocabulary())) {
  if (dev.empty()) fail("the dev text {} has no sentences", options.dev);
  const int64_t words = corpus.token_count() - corpus.sentence_count();
  if (corpus.counts()[corpus.vocabulary().unk()] == words) {
    fail("every word of the text is unknown; check --words, --min-count and --max-words");
  }
  BUNA_LOG("Training on {} sentences with {} words; the vocabulary has {}", corpus.sentence_count(),
           words, corpus.vocabulary().size());
  const double share = corpus.share_in_training(dev);
  BUNA_LOG_AT(share > 0.2 ? "WARNING" : "LOG",
              "Of the {} dev sentences, {:.1f}% are also in the training text", dev.size(),
              100 * share);
  inputs = {
      {"text or words", fmt::format("{:016x}", corpus.fingerprint())},
      {"dev text", fmt::format("{:016x}", hash(dev.ids, hash(dev.offsets, options.dev.empty())))},
      {"xconfig", fmt::format("{:016x}", hash(xconfig, 0))},
      {"options", options.recipe()}};
  if (options.reverse) dev.reverse();
}

}  // namespace buna
