#include "rnnlm/fit/fit_data.h"

#include <unistd.h>

#include <numeric>

#include "base/log.h"
#include "base/random.h"
#include "rnnlm/fit/adaptation.h"
#include "text/text_encoder.h"

namespace buna {
namespace {

// Parses it too, so that a mistake is reported before hours of text are read.
std::string read_checked_xconfig(const std::string& path) {
  if (path.empty()) return {};
  std::string text = read_text(plain_path(path));
  parse_fit_xconfig(text, path, 0);
  return text;
}

std::optional<BaseModel> read_base(const FitOptions& options) {
  if (options.init.empty()) return std::nullopt;
  BaseModel base = with_context("--init", [&] { return BaseModel::read(options.init); });
  if (options.reverse && !base.model.reversed) {
    fail("--reverse cannot turn {}, which is a forward model", options.init);
  }
  return base;
}

// Nothing if the text is to supply it.
std::optional<Vocabulary> fixed_vocabulary(const FitOptions& options,
                                           const std::optional<BaseModel>& base) {
  std::optional<Vocabulary> pieces;
  if (!options.subwords.empty()) pieces.emplace(Subwords::read(options.subwords));
  if (base && pieces && pieces->checksum() != base->model.vocabulary.checksum()) {
    fail("{} was not trained with --subwords={}, and --init cannot change a model's units",
         options.init, options.subwords);
  }
  if (base && base->model.vocabulary.subwords()) pieces = base->model.vocabulary;
  if (pieces && (!options.words.empty() || options.vocabulary.min_count > 1 ||
                 options.vocabulary.max_size > 0)) {
    fail(
        "a subword model has all its pieces, so --words, --min-count and --max-words do not apply");
  }
  if (options.words.empty()) return pieces;
  return Vocabulary::from_word_list(plain_path(options.words));
}

Corpus read_corpus(const FitOptions& options, const std::optional<BaseModel>& base) {
  if (!options.dev.empty() && options.dev != "-" && access(options.dev.c_str(), R_OK) != 0) {
    fail_with_errno("cannot read the dev text " + options.dev);
  }
  CorpusOptions corpus;
  corpus.spool_directory = options.directory;
  corpus.limits = options.vocabulary;
  corpus.hold_out = options.dev.empty();
  corpus.weights = options.text_weights();
  if (base) corpus.known_words = &base->model.vocabulary;
  return {options.texts, corpus, fixed_vocabulary(options, base)};
}

double epochs_of(const FitOptions& options) {
  constexpr double kDefault = 10, kInTimeLimit = 30, kToAdapt = 3;
  if (options.epochs > 0) return options.epochs;
  if (!options.init.empty()) return kToAdapt;
  return options.time_limit > 0 ? kInTimeLimit : kDefault;
}

Recipe choose_recipe(const FitOptions& options, const JobSize& job,
                     const std::optional<BaseModel>& base, const std::optional<Recipe>& earlier) {
  if (earlier) {
    Recipe recipe = *earlier;
    // So that another preset is refused, as another xconfig would be.
    if (options.preset != "auto") recipe.xconfig = preset_recipe(options.preset, job).xconfig;
    return recipe;
  }
  if (options.preset != "auto") return preset_recipe(options.preset, job);
  if (base) return adaptation_recipe(base->from_fit);
  if (!options.xconfig.empty()) return {};  // the presets' settings suit only their own sizes
  const std::string_view chosen = choose_preset(job);
  BUNA_LOG("Choosing the preset {} for this text, device and time", chosen);
  return preset_recipe(chosen, job);
}

template <typename Values>
uint64_t hash(const Values& values, uint64_t seed) {
  for (const auto value : values) {
    seed = mix(seed, static_cast<std::make_unsigned_t<decltype(value)>>(value));
  }
  return seed;
}

}  // namespace

FitData::FitData(const FitOptions& options, double device_speed,
                 const std::optional<Recipe>& earlier)
    : given_xconfig(read_checked_xconfig(options.xconfig)),
      base(read_base(options)),
      reverse(base ? base->model.reversed : options.reverse),
      corpus(read_corpus(options, base)),
      dev(options.dev.empty() ? corpus.dev()
                              : read_sentences(plain_path(options.dev), corpus.vocabulary())),
      epochs(epochs_of(options)) {
  if (dev.empty()) fail("the dev text {} has no sentences", options.dev);
  const int64_t words =
      std::accumulate(corpus.counts().begin(), corpus.counts().end(), -corpus.sentence_count());
  if (corpus.counts()[corpus.vocabulary().unk()] == words) {
    fail("every word of the text is unknown; check --words, --min-count and --max-words");
  }
  const Subwords* subwords = corpus.vocabulary().subwords();
  if (subwords) dev_word_tokens = subwords->count_words(dev.ids) + dev.size();
  BUNA_LOG("Training on {} sentences with {} {}; the vocabulary has {}", corpus.sentence_count(),
           words, subwords ? "pieces" : "words", corpus.vocabulary().size());
  const double share = corpus.share_in_training(dev);
  BUNA_LOG_AT(share > 0.2 ? "WARNING" : "LOG",
              "Of the {} dev sentences, {:.1f}% are also in the training text", dev.size(),
              100 * share);
  recipe = choose_recipe(
      options,
      {corpus.token_count(), corpus.vocabulary().size(), epochs, options.time_limit, device_speed},
      base, earlier);
  recipe.override_with(options);
  if (!given_xconfig.empty()) recipe.xconfig = given_xconfig;
  if (base) recipe.xconfig = base->xconfig;
  inputs = {
      {"text or words", fmt::format("{:016x}", corpus.fingerprint())},
      {"dev text", fmt::format("{:016x}", hash(dev.ids, hash(dev.offsets, options.dev.empty())))},
      {"xconfig", fmt::format("{:016x}", hash(recipe.xconfig, 0))},
      {"options", options.flags()},
      {"--init", base ? base->checksum : ""}};
  if (reverse) dev.reverse();
}

InitialModel FitData::make_model(const FitOptions& options) {
  const std::vector<double> counts = streamed_counts(corpus);
  if (!base) {
    return make_initial_model(corpus.vocabulary(), counts, recipe.xconfig, options.xconfig,
                              options.seed);
  }
  InitialModel model = adapt_model(std::move(*base), corpus.vocabulary(), counts);
  base.reset();
  return model;
}

}  // namespace buna
