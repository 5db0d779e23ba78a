#include "text/corpora/weighted_corpus.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <limits>

#include "base/log.h"
#include "io/output.h"
#include "text/decimal.h"
#include "text/text_encoder.h"
#include "text/words/known_words.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

// Well below the usual limit of 1024. More splits take more passes over the text.
constexpr int32_t kMaxOpenFiles = 800;

constexpr const char* kUnknownAdvice = "name an unknown word in oov.txt or with --unk-word";

class LineDealer {
 public:
  LineDealer(const Vocabulary& vocabulary, bool map_unknown)
      : vocabulary_(vocabulary), map_unknown_(map_unknown) {}

  // Line i, not counting blank ones, goes to `output_of(i)` unless that is null. Returns the
  // encoder's view of whether text and vocabulary belong together.
  template <typename OutputOf>
  std::string deal(const std::string& path, std::string_view weight, const OutputOf& output_of) {
    SentenceReader reader(plain_path(path));
    TextEncoder encoder(vocabulary_);
    for (int64_t line = 0; reader.next_line();) {
      Output* output = reader.sentences().empty() ? nullptr : output_of(line++);
      if (!output) continue;
      if (!map_unknown_) require_known_words(reader, vocabulary_, kUnknownAdvice);
      sentences_.clear();
      encoder.encode_line(reader, &sentences_);
      text_ = weight;
      for (int64_t i = 0; i < sentences_.size(); ++i) {
        if (i > 0) append(vocabulary_.eos());
        for (const int32_t id : sentences_[i]) append(id);
      }
      output->write(text_ += '\n');
    }
    return encoder.mismatch();
  }

 private:
  void append(int32_t id) {
    const fmt::format_int digits(id);
    (text_ += ' ').append(digits.data(), digits.size());
  }

  const Vocabulary& vocabulary_;
  bool map_unknown_;
  Sentences sentences_;
  std::string text_;
};

}  // namespace

SplitPlan WeightedCorpus::plan_splits(int64_t words_per_split) const {
  if (words_per_split < 1) fail("a split must have at least one word, not {}", words_per_split);
  int64_t words = 0;
  for (const WeightedSource& source : sources_) {
    text_.visit_counts(source.name, [&](std::string_view /*word*/, int64_t count) {
      if (count > (std::numeric_limits<int64_t>::max() - words) / source.multiplicity) {
        fail("{} copies of {} are too many words", source.multiplicity, source.name);
      }
      words += source.multiplicity * count;
    });
  }
  if (words == 0) fail("there is no training text");
  const int64_t splits = (words - 1) / words_per_split + 1;
  if (splits > std::numeric_limits<int32_t>::max()) fail("{} splits are too many", splits);
  const int64_t repeats = words_per_split / (words / splits);
  return {repeats > 1 ? 1 : static_cast<int32_t>(splits), repeats};
}

std::vector<double> WeightedCorpus::counts(const Vocabulary& vocabulary, bool map_unknown) const {
  std::vector<double> counts(vocabulary.size());
  for (const WeightedSource& source : sources_) {
    text_.visit_counts(source.name, [&](std::string_view word, int64_t count) {
      int32_t id = word == "</s>" ? vocabulary.eos() : vocabulary.find(word);
      if (id == kNoWord && map_unknown) id = vocabulary.unk();
      if (id == kNoWord) {
        fail("{}: {} is not in the vocabulary; {}", text_.text_path(source.name), in_quotes(word),
             kUnknownAdvice);
      }
      counts[id] += source.multiplicity * source.weight * static_cast<double>(count);
    });
  }
  return counts;
}

void WeightedCorpus::write_splits(const Vocabulary& vocabulary, bool map_unknown, int32_t splits,
                                  const std::string& directory) const {
  if (splits < 1) fail("there must be at least one split, not {}", splits);
  const fs::path root = directory;
  const std::string dev_path = text_.text_path(TextDirectory::kDev);
  fs::create_directories(root / "info");
  if (fs::equivalent(root, fs::path(dev_path).parent_path())) {
    fail("the splits would overwrite the text in {}; choose another directory", directory);
  }
  const auto split_path = [&](int32_t index) { return root / fmt::format("{}.txt", index + 1); };

  // All of the text has been read once before any earlier file is replaced.
  LineDealer dealer(vocabulary, map_unknown);
  Output dev(plain_path(root / "dev.txt"));
  const std::string dev_mismatch =
      dealer.deal(dev_path, "1", [&](int64_t /*line*/) { return &dev; });
  if (!dev_mismatch.empty()) BUNA_WARN("{}: {}", dev_path, dev_mismatch);
  for (int32_t first = 0; first < splits; first += kMaxOpenFiles) {
    const int32_t end = std::min(splits, first + kMaxOpenFiles);
    std::deque<Output> outputs;
    for (int32_t i = first; i < end; ++i) outputs.emplace_back(plain_path(split_path(i)));
    for (const WeightedSource& source : sources_) {
      const std::string path = text_.text_path(source.name);
      for (int64_t copy = 0; copy < source.multiplicity; ++copy) {
        const int64_t offset = copy * splits / source.multiplicity;
        const std::string mismatch = dealer.deal(path, exact_decimal(source.weight), [&](auto i) {
          const int64_t split = (i + offset) % splits;
          return split >= first && split < end ? &outputs[split - first] : nullptr;
        });
        if (!mismatch.empty() && first + copy == 0) BUNA_WARN("{}: {}", path, mismatch);
      }
    }
    fs::remove(root / "info/num_splits");
    for (Output& output : outputs) {
      if (output.position() == 0) BUNA_WARN("{} is empty; use fewer splits", output.name());
      output.close();
    }
  }
  dev.close();
  for (int32_t stale = splits; fs::remove(split_path(stale));) ++stale;
  write_file(plain_path(root / "info/num_splits"), fmt::format("{}\n", splits));
}

}  // namespace buna
