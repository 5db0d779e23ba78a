// The steps from a text directory to one that is ready for training.
#include <cmath>
#include <filesystem>
#include <limits>

#include "base/random.h"
#include "formats/kaldi/nnet3_file.h"
#include "io/line_reader.h"
#include "io/option_checks.h"
#include "recipe/steps.h"
#include "text/corpora/weighted_corpus.h"
#include "text/features/feature_checks.h"
#include "text/features/feature_choice.h"
#include "text/features/feature_matrix.h"
#include "text/words/unigram.h"

namespace buna {
namespace {

using Arguments = std::vector<std::string>;

std::string required(std::string_view option, const std::string& value) {
  if (value.empty()) fail("--{} is required", option);
  return value;
}

std::vector<std::string> comma_separated(std::string_view list) {
  std::vector<std::string> words;
  for (const std::string_view word : split_at(list, ',')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

// The options of the steps that turn a text directory's words into ids.
struct EncodingOptions {
  std::string words, weights, unknown;

  explicit EncodingOptions(Options& options) {
    options.add("vocab-file", &words, "words.txt (required)");
    options.add("data-weights-file", &weights, "data_weights.txt (required)");
    options.add("unk-word", &unknown, "Stands for the words that words.txt lacks");
  }
  Vocabulary vocabulary() const {
    return Vocabulary::read(plain_path(required("vocab-file", words)), unknown);
  }
  WeightedCorpus corpus(const std::string& text) const {
    return {text, required("data-weights-file", weights)};
  }
};

void check_one_embedding(const Network& network, const std::string& path) {
  if (network.output_dim() == network.input_dim) return;
  fail("{}: the input's dimension, {}, must be the output's, {}", path, network.input_dim,
       network.output_dim());
}

void validate_text_dir(const RecipeStep& step, Options& options) {
  bool spot_check = true, allow_internal_eos = true;
  options.add("spot-check", &spot_check, "Read only ten lines of each file");
  options.add("allow-internal-eos", &allow_internal_eos, "Allow </s> within a line");
  const Arguments args = step.parse(options);
  TextDirectory(args[0]).validate(spot_check, allow_internal_eos);
}

void validate_config_dir(const RecipeStep& step, Options& options) {
  const Arguments args = step.parse(options);
  const TextDirectory text(args[0]);
  const std::filesystem::path config = args[1];
  text.validate(/*spot_check=*/true, /*allow_internal_eos=*/true);
  text.read_weights(config / "data_weights.txt");
  Vocabulary::read(plain_path(config / "words.txt"),
                   trim(read_text(plain_path(config / "oov.txt"))));
  if (exists(config / "features.txt")) validate_features(config / "features.txt");
  const std::string xconfig = config / "xconfig";
  check_one_embedding(
      parse_network_config(read_text(plain_path(xconfig), Encoding::kAnyBytes), xconfig, 0),
      xconfig);
}

void ensure_counts_present(const RecipeStep& step, Options& options) {
  TextDirectory(step.parse(options)[0]).ensure_counts();
}

void get_vocab(const RecipeStep& step, Options& options) {
  Vocabulary(TextDirectory(step.parse(options)[0]).all_words()).write(plain_path("-"));
}

void get_special_symbol_opts(const RecipeStep& step, Options& options) {
  bool with_size = false;
  options.add("with-vocab-size", &with_size, "Also print --vocab-size");
  step.parse(options);
  const Vocabulary words = Vocabulary::read(plain_path("-"));
  fmt::print("--bos-symbol={} --eos-symbol={} --brk-symbol={} {}\n", words.bos(), words.eos(),
             words.brk(), with_size ? fmt::format("--vocab-size={}", words.size()) : "");
}

void get_unigram_probs(const RecipeStep& step, Options& options) {
  EncodingOptions encoding(options);
  double smoothing = 1;
  options.add("smooth-unigram-counts", &smoothing,
              "Each word's count grows by this times the share of words that were seen");
  const Arguments args = step.parse(options);
  require_at_least("smooth-unigram-counts", smoothing, 0);
  const Vocabulary words = encoding.vocabulary();
  const auto counts = encoding.corpus(args[0]).counts(words, !encoding.unknown.empty());
  write_unigram_probs(plain_path("-"), unigram_probs(words, counts, smoothing));
}

void choose_word_features(const RecipeStep& step, Options& options) {
  FeatureOptions choice;
  std::string probs_path, special_words = "<s>,</s>,<brk>";
  options.add("unigram-probs", &probs_path, "unigram_probs.txt (required)");
  options.add("min-ngram-order", &choice.min_ngram_order,
              "Of character n-grams, in which a word's two ends count as characters");
  options.add("max-ngram-order", &choice.max_ngram_order, "Of character n-grams");
  options.add("min-frequency", &choice.min_frequency, "Of an n-gram, for each word of text");
  options.add("include-unigram-feature", &choice.include_unigram_feature,
              "Make a word's log-probability a feature");
  options.add("include-length-feature", &choice.include_length_feature,
              "Make a word's length a feature");
  options.add("top-word-features", &choice.top_word_features,
              "This many of the likeliest words, and one more, get a feature of their own");
  options.add("special-words", &special_words, "These get a feature of their own, and no other");
  options.add("use-constant-feature", &choice.use_constant_feature,
              "Add a feature that every word has");
  options.add("max-feature-rms", &choice.max_feature_rms,
              "Features are scaled to at most this root mean square");
  const Arguments args = step.parse(options);
  choice.special_words = comma_separated(special_words);
  const Vocabulary words = Vocabulary::read(plain_path(args[0]));
  const auto probs =
      read_unigram_probs(plain_path(required("unigram-probs", probs_path)), words.size());
  write_features(plain_path("-"), choose_features(words, probs, choice));
}

void get_word_features(const RecipeStep& step, Options& options) {
  std::string probs_path, treat_as_bos;
  options.add("unigram-probs", &probs_path, "unigram_probs.txt, if the unigram is a feature");
  options.add("treat-as-bos", &treat_as_bos, "Words, with commas between, that are like <s>");
  const Arguments args = step.parse(options);
  const Vocabulary words = Vocabulary::read(plain_path(args[0]));
  std::vector<double> probs;
  if (!probs_path.empty()) probs = read_unigram_probs(plain_path(probs_path), words.size());
  write_word_features(plain_path("-"), make_word_features(words, read_features(plain_path(args[1])),
                                                          probs, comma_separated(treat_as_bos)));
}

void check_features(const RecipeStep& step, Options& options) {
  validate_features(step.parse(options)[0]);
}

void check_word_features(const RecipeStep& step, Options& options) {
  std::string features;
  options.add("features-file", &features, "features.txt (required)");
  const Arguments args = step.parse(options);
  validate_word_features(args[0], required("features-file", features));
}

void print_word_features(const RecipeStep& step, Options& options) {
  const Arguments args = step.parse(options);
  Output out(plain_path("-"));
  show_word_features(args[0], args[1], out);
  out.close();
}

void get_num_splits(const RecipeStep& step, Options& options) {
  const Arguments args = step.parse(options);
  const SplitPlan plan =
      WeightedCorpus(args[1], args[2]).plan_splits(whole_argument("WORDS_PER_SPLIT", args[0]));
  fmt::print("{}\n", plan.repeats > 1 ? -plan.repeats : plan.splits);
}

void prepare_split_data(const RecipeStep& step, Options& options) {
  EncodingOptions encoding(options);
  int32_t splits = 0;
  options.add("num-splits", &splits, "How many files of training text to write (required)");
  const Arguments args = step.parse(options);
  require_at_least("num-splits", splits, 1);
  encoding.corpus(args[0]).write_splits(encoding.vocabulary(), !encoding.unknown.empty(), splits,
                                        args[1]);
}

void get_embedding_dim(const RecipeStep& step, Options& options) {
  const std::string path = step.parse(options)[0];
  const Network network = read_nnet3(plain_path(path));
  check_one_embedding(network, path);
  fmt::print("{}\n", network.input_dim);
}

void initialize_matrix(const RecipeStep& step, Options& options) {
  int32_t seed = 0;
  double deviation = std::numeric_limits<double>::quiet_NaN();
  double first_column = deviation, first_element = deviation;
  options.add("srand", &seed, "Seed");
  options.add("stddev", &deviation, "Standard deviation; by default 1 / sqrt(COLUMNS)");
  options.add("first-column", &first_column, "If given, the value of the first column");
  options.add("first-element", &first_element, "If given, the value of the first element");
  const Arguments args = step.parse(options);
  const int64_t rows = whole_argument("ROWS", args[0]), cols = whole_argument("COLUMNS", args[1]);
  if (rows == 0 || cols == 0) fail("the matrix must have at least one row and one column");
  if (std::isnan(deviation)) deviation = 1 / std::sqrt(static_cast<double>(cols));
  require_at_least("stddev", deviation, 0);
  if (std::isnan(first_element)) first_element = first_column;

  Random random(seed);
  Output out(plain_path("-"));
  out.write("[ ");
  for (int64_t row = 0; row < rows; ++row) {
    const double first = row == 0 ? first_element : first_column;
    for (int64_t col = 0; col < cols; ++col) {
      out.print("{:.2f} ", col == 0 && !std::isnan(first) ? first : deviation * random.gaussian());
    }
    out.write(row + 1 < rows ? "\n" : "]\n");
  }
  out.close();
}

}  // namespace

std::vector<RecipeStep> preparation_steps() {
  return {
      {"validate-text-dir", "TEXT", "Checks a text directory", validate_text_dir},
      {"validate-config-dir", "TEXT CONFIG", "Checks a text directory and a config directory",
       validate_config_dir},
      {"ensure-counts-present", "TEXT", "Writes the word counts that are missing or stale",
       ensure_counts_present},
      {"get-vocab", "TEXT", "Prints a words.txt of all words, by falling count", get_vocab},
      {"get-special-symbol-opts", "", "Prints the symbols' ids in the words.txt on standard input",
       get_special_symbol_opts},
      {"get-unigram-probs", "TEXT", "Prints unigram_probs.txt", get_unigram_probs},
      {"choose-features", "WORDS", "Prints features.txt", choose_word_features},
      {"get-word-features", "WORDS FEATURES", "Prints word_feats.txt", get_word_features},
      {"validate-features", "FEATURES", "Checks features.txt", check_features},
      {"validate-word-features", "WORD_FEATS", "Checks word_feats.txt", check_word_features},
      {"show-word-features", "WORD_FEATS FEATURES", "Prints each word's features by name",
       print_word_features},
      {"get-num-splits", "WORDS_PER_SPLIT TEXT DATA_WEIGHTS",
       "Prints the number of splits, or minus the repeats of a single one", get_num_splits},
      {"prepare-split-data", "TEXT OUT", "Deals the text out to splits, as weights and word ids",
       prepare_split_data},
      {"get-embedding-dim", "NETWORK", "Prints the dimension of a network's input and output",
       get_embedding_dim},
      {"initialize-matrix", "ROWS COLUMNS", "Prints a Gaussian matrix", initialize_matrix},
  };
}

}  // namespace buna
