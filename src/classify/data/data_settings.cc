#include "classify/data/data_settings.h"

#include <algorithm>
#include <type_traits>

#include "base/error.h"
#include "io/line_reader.h"
#include "io/options.h"
#include "io/safetensors.h"

namespace buna {
namespace {

constexpr std::string_view kEveryFormat = "text slots ctf images fann idx";

// Calls visit(name, member, the formats that use it, help). Those without help are not options.
template <typename Visit>
void for_each_setting(const Visit& visit) {
  using S = DataSettings;
  visit("format", &S::format, kEveryFormat,
        "Of the data: text (text|label), slots (Paddle's ids), ctf (CNTK's text format), images (a "
        "map file), fann or idx (MNIST's)");
  visit("vocabulary", &S::vocabulary, "text slots",
        "A file of one word a line; by default the words of the training text");
  visit("min-count", &S::min_count, "text", "Without --vocabulary, rarer words are unknown");
  visit("max-words", &S::max_words, "text",
        "Without --vocabulary, keep only so many of the commonest words; 0 keeps all");
  visit("split-sentences", &S::split_sentences, "text",
        "Make each text a sequence of sentences, which end after . ? or !");
  visit("word-ngrams", &S::word_ngrams, "text",
        "Also give an id to each run of up to so many words, for a bag of n-grams");
  visit("ngram-buckets", &S::ngram_buckets, "text", "How many ids the runs of words share");
  visit("input-stream", &S::input_stream, "ctf", "The input's name in a ctf file");
  visit("target-stream", &S::target_stream, "ctf", "The target's name in a ctf file");
  visit("input-dim", &S::input_dim, "slots ctf fann",
        "The input's dimension, or the number of ids; 0 takes it from the training data");
  visit("target-dim", &S::target_dim, "ctf fann",
        "The target's dimension; 0 takes it from the training data");
  visit("max-errors", &S::max_errors, "ctf",
        "Skip up to so many malformed sequences of a ctf file");
  visit("image-shape", &S::image_shape, "ctf images fann idx",
        "HEIGHTxWIDTHxMAPS. Images are scaled to it, and rows of numbers are taken as images of "
        "it, map after map; by default the first image's");
  visit("mean-file", &S::mean_file, "ctf images fann idx",
        "An image to subtract from each one, in OpenCV's XML");
  visit("crop", &S::crop, "images idx",
        "Train on random squares whose side is at least this share of an image's shorter side");
  visit("mirror", &S::mirror, "images idx", "In training, mirror half of the images");
  visit("unknown-id", &S::unknown_id, kEveryFormat, "");
  visit("complete", &S::complete, kEveryFormat, "");
  visit("sequences", &S::sequences, kEveryFormat, "");
  visit("sparse-input", &S::sparse_input, kEveryFormat, "");
}

bool lists(std::string_view list, std::string_view name) {
  const std::vector<std::string_view> names = split_at(list, ' ');
  return std::find(names.begin(), names.end(), name) != names.end();
}

void check_applies(std::string_view name, std::string_view formats, std::string_view format) {
  if (formats == kEveryFormat || lists(formats, format)) return;
  fail("--{} does not apply to --format={}, only to: {}", name, format, formats);
}

template <typename T>
T parse_setting(const std::string& key, const std::string& text) {
  if constexpr (std::is_same_v<T, std::string>) {
    return text;
  } else if constexpr (std::is_same_v<T, bool>) {
    return text == "true";
  } else {
    const std::optional<T> value = parse_number<T>(text);
    if (!value) fail("the stored {} is not a number: {}", key, in_quotes(text));
    return *value;
  }
}

}  // namespace

void DataSettings::add_to(Options& options) {
  for_each_setting([&](std::string_view name, auto member, std::string_view, std::string help) {
    if (!help.empty()) options.add(name, &(this->*member), std::move(help));
  });
}

void DataSettings::save(SafetensorsWriter& file) const {
  for_each_setting([&](const std::string& name, auto member, std::string_view, std::string_view) {
    file.set_metadata("data." + name, fmt::format("{}", this->*member));
  });
  if (!mean.empty()) file.add("data.mean", {static_cast<int64_t>(mean.size())}, mean.data());
  if (words.size() == 0) return;
  std::string lines;
  for (int32_t id = 0; id < words.size(); ++id) lines.append(words[id]).push_back('\n');
  file.add_deferred<uint8_t>(
      "data.words", {static_cast<int64_t>(lines.size())},
      [lines](uint8_t* room) { std::copy(lines.begin(), lines.end(), room); });
}

void DataSettings::load(const SafetensorsReader& file, const Options& options) {
  for_each_setting([&](const std::string& name, auto member, std::string_view formats, auto) {
    const auto stored = file.metadata().find("data." + name);
    if (stored == file.metadata().end()) return;
    const auto value = parse_setting<std::decay_t<decltype(this->*member)>>(name, stored->second);
    if (!options.given(name)) this->*member = value;
    if (this->*member == value) return;
    check_applies(name, formats, format);  // the format comes first
    if (name == "min-count" || name == "max-words")
      fail("--{} cannot change a model's words", name);
  });
  if (file.has("data.mean") && !options.given("mean-file")) mean = file.read<float>("data.mean");
  if (!file.has("data.words") || options.given("vocabulary")) return;
  const std::vector<uint8_t> bytes = file.read<uint8_t>("data.words");
  words = WordTable();
  for (const auto word :
       split_at({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, '\n')) {
    if (!word.empty()) words.add(word);
  }
}

int32_t DataSettings::load_vocabulary() {
  if (words.size() == 0 && !vocabulary.empty()) {
    for (LineReader lines(plain_path(vocabulary)); lines.next_nonblank();) {
      const std::vector<std::string_view>& fields = lines.fields();
      if (fields.size() != 1) lines.fail("expected one word, found {}", in_quotes(lines.line()));
      const int32_t next_id = words.size();
      if (words.add(fields[0]) != next_id) {
        lines.fail("the word {} is listed twice", in_quotes(fields[0]));
      }
    }
    if (words.size() == 0) fail("{}: there are no words", vocabulary);
  }
  return words.size() + (words.size() > 0 && unknown_id == kNoWord);
}

void DataSettings::check() const {
  if (!lists(kEveryFormat, format)) {
    fail("--format must be one of {}, not {}", kEveryFormat, in_quotes(format));
  }
  const DataSettings defaults;
  for_each_setting([&](std::string_view name, auto member, std::string_view formats, auto) {
    if (!complete && this->*member != defaults.*member) check_applies(name, formats, format);
  });
  if (!(crop > 0 && crop <= 1)) fail("--crop must be above 0 and at most 1, not {}", crop);
  if (word_ngrams < 1 || ngram_buckets < 1 || ngram_buckets > 1 << 30) {
    fail("--word-ngrams must be at least 1, and --ngram-buckets from 1 to {}", 1 << 30);
  }
  if (std::min({min_count, max_words, max_errors, input_dim, target_dim}) < 0) {
    fail("--min-count, --max-words, --max-errors, --input-dim and --target-dim cannot be negative");
  }
  if (!complete && !vocabulary.empty() && (min_count != 1 || max_words != 0)) {
    fail("--min-count and --max-words limit a vocabulary that is built, not a given --vocabulary");
  }
  if (input_stream == target_stream) fail("--input-stream and --target-stream must differ");
  if (unknown_id < kNoWord || unknown_id >= (words.size() > 0 ? words.size() : 1 << 29)) {
    fail("the unknown word's id, {}, is not among the {} words", unknown_id, words.size());
  }
}

}  // namespace buna
