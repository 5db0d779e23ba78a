#include "fit/fit_data.h"

#include <unistd.h>

#include <numeric>
#include <utility>

#include "base/log.h"
#include "base/random.h"
#include "fit/setup/adaptation.h"
#include "fit/setup/auto_preset.h"
#include "fit/setup/ngram_choice.h"
#include "fit/setup/rehearsal.h"
#include "text/text_encoder.h"

namespace buna {
namespace {

constexpr int64_t kSampleTokens = 2000;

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
  if (options.reverse && !base.reversed) {
    fail("--reverse cannot turn {}, which is a forward model", options.init);
  }
  if (options.running_text && base.reversed) {
    fail("--running-text cannot go with {}, which reads backwards", options.init);
  }
  return base;
}

// Nothing if the text is to supply it.
std::optional<Vocabulary> fixed_vocabulary(const FitOptions& options,
                                           const std::optional<BaseModel>& base,
                                           int32_t text_version) {
  std::optional<Vocabulary> pieces;
  if (!options.subwords.empty()) pieces.emplace(Subwords::read(options.subwords));
  if (base && pieces && pieces->checksum() != base->vocabulary.checksum()) {
    fail("{} was not trained with --subwords={}, and --init cannot change a model's units",
         options.init, options.subwords);
  }
  if (base && base->vocabulary.subwords()) pieces = base->vocabulary;
  if (pieces && (!options.words.empty() || options.vocabulary.min_count > 1 ||
                 options.vocabulary.max_size > 0)) {
    fail(
        "a subword model has all its pieces, so --words, --min-count and --max-words do not apply");
  }
  if (pieces && options.characters)
    fail("a subword model has its own units, so --characters does not apply");
  if (options.words.empty()) return pieces;
  return Vocabulary::from_word_list(plain_path(options.words), text_version > 1);
}

// A model shows by its words alone that text is to be split for it.
void require_characters(const Vocabulary& vocabulary, const std::string& name) {
  const std::string_view word = find_cjk_compound(vocabulary);
  if (word.empty()) return;
  fail("--characters cannot go with {}, which has longer words, such as {}", name, in_quotes(word));
}

int32_t text_version_of(const std::optional<Recipe>& earlier) {
  return earlier ? earlier->text_version : kTextVersion;
}

Corpus read_corpus(const FitOptions& options, const std::optional<BaseModel>& base,
                   int32_t text_version) {
  if (!options.dev.empty() && options.dev != "-" && access(options.dev.c_str(), R_OK) != 0) {
    fail_with_errno("cannot read the dev text " + options.dev);
  }
  CorpusOptions corpus;
  corpus.spool_directory = options.directory;
  corpus.limits = options.vocabulary;
  corpus.hold_out = options.dev.empty();
  corpus.weights = options.text_weights();
  if (base) corpus.known_words = &base->vocabulary;
  corpus.characters = options.characters;
  corpus.prose = options.prose || (base && base->vocabulary.reads_prose());
  corpus.running_text = options.running_text;
  corpus.text_version = text_version;
  std::optional<Vocabulary> fixed = fixed_vocabulary(options, base, text_version);
  if (fixed) fixed->set_reads_prose(corpus.prose);
  if (options.characters && (fixed || base)) {
    require_characters(fixed ? *fixed : base->vocabulary, fixed ? options.words : options.init);
  }
  return {options.texts, corpus, std::move(fixed)};
}

struct DevText {
  Sentences sentences;
  int64_t words;  // fewer than the ids if those are pieces
  DocumentStarts starts;
};

DevText read_dev(const FitOptions& options, const Corpus& corpus, int32_t text_version) {
  if (options.dev.empty()) return {corpus.dev(), corpus.dev_words(), corpus.dev_starts()};
  const Spelling spelling(corpus.vocabulary());
  std::vector<int32_t> lengths;
  DocumentStarts starts;
  Sentences dev = read_sentences(plain_path(options.dev), corpus.vocabulary(),
                                 text_version == 1 ? nullptr : &spelling, &lengths, &starts);
  if (dev.empty()) fail("the dev text {} has no sentences", options.dev);
  return {std::move(dev), static_cast<int64_t>(lengths.size()), std::move(starts)};
}

// A long document is cut, as CarriedState has it, and so that evaluation takes many passages at
// once.
Sentences as_passages(const Sentences& text, const DocumentStarts& starts, int32_t eos) {
  constexpr int64_t kMostTokens = 160;
  Sentences passages;
  for (int64_t i = 0; i < text.size(); ++i) {
    add_to_passage(text[i], eos, starts.has(i) ? 0 : kMostTokens, &passages);
  }
  return passages;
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
  // The other learners' rates are for a plain LSTM, and some diverge with auto's network.
  if (options.learners.all.learner != "muon" && options.kaldi_compatible) {
    return preset_recipe("small", job);
  }
  return auto_recipe(job, epochs_of(options), options);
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
      reverse(base ? base->reversed : options.reverse),
      corpus(read_corpus(options, base, text_version_of(earlier))),
      training_sample(corpus.beginning(kSampleTokens)),
      epochs(epochs_of(options)) {
  DevText dev_text = read_dev(options, corpus, text_version_of(earlier));
  dev = std::move(dev_text.sentences);
  const int64_t words =
      std::accumulate(corpus.counts().begin(), corpus.counts().end(), -corpus.sentence_count());
  if (corpus.counts()[corpus.vocabulary().unk()] == words) {
    fail("every word of the text is unknown; check --words, --min-count and --max-words");
  }
  const Subwords* subwords = corpus.vocabulary().subwords();
  if (subwords) dev_word_tokens = dev_text.words + dev.size();
  BUNA_LOG("Training on {} sentences with {} {}; the vocabulary has {}", corpus.sentence_count(),
           words, subwords ? "pieces" : "words", corpus.vocabulary().size());
  const double share = corpus.share_in_training(dev);
  BUNA_LOG_AT(share > 0.2 ? "WARNING" : "LOG",
              "Of the {} dev sentences, {:.1f}% are also in the training text", dev.size(),
              100 * share);
  if (options.dev.empty()) corpus.hide_held_out_words(&dev);
  if (options.running_text) dev = as_passages(dev, dev_text.starts, corpus.vocabulary().eos());
  recipe = choose_recipe(options, {corpus.token_count(), corpus.vocabulary().size(), device_speed},
                         base, earlier);
  recipe.text_version = text_version_of(earlier);
  if (!earlier && recipe.minibatch_size == 0 && options.learners.all.learner == "sgd") {
    // It learns little in a step, so a small text must give it more of them.
    recipe.minibatch_size =
        static_cast<int>(std::clamp<int64_t>(corpus.token_count() / 200, 256, 2048));
  }
  recipe.override_with(options);
  if (!given_xconfig.empty()) recipe.xconfig = given_xconfig;
  if (base) {
    recipe.xconfig = base->xconfig;
    const double used = epochs * corpus.token_count() * recipe.rehearse / (1 - recipe.rehearse);
    if (!earlier) recipe.rehearsed_tokens = rehearsed_tokens(*base, used, options.time_limit);
    add_rehearsal(*base, recipe.rehearsed_tokens, recipe.rehearse, mix(options.seed, 4),
                  options.threads, corpus);
  }
  inputs = {
      {"options", options.flags()},  // first, since some of them change how the text is read
      {"text or words", fmt::format("{:016x}", corpus.fingerprint())},
      {"dev text", fmt::format("{:016x}", hash(dev.ids, hash(dev.offsets, options.dev.empty())))},
      {"xconfig", fmt::format("{:016x}", hash(recipe.xconfig, 0))},
      {"--init", base ? base->checksum : ""}};
  if (!reverse) return;
  dev.reverse();
  training_sample.reverse();
}

InitialModel FitData::make_model(const FitOptions& options) {
  const std::vector<double> counts = streamed_counts(corpus);
  if (!base) {
    InitialModel model = make_initial_model(corpus.vocabulary(), counts, recipe.xconfig,
                                            options.xconfig, options.seed);
    choose_ngrams(corpus, reverse, model.network);
    return model;
  }
  InitialModel model =
      adapt_model(std::move(*base), corpus.vocabulary(), counts, recipe.text_version == 1);
  base.reset();
  return model;
}

}  // namespace buna
