// Lines `text|label`.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/log.h"
#include "base/random.h"
#include "classify/data/column_check.h"
#include "classify/data/labels.h"
#include "classify/data/readers.h"
#include "classify/data/review_words.h"
#include "classify/data/stored_dataset.h"

namespace buna {
namespace {

constexpr size_t kRecentWords = 1 << 14;

bool ends_sentence(std::string_view token) { return token == "." || token == "?" || token == "!"; }

// Until the vocabulary is built, words are numbered as they come.
class TextReader {
 public:
  TextReader(DataSettings& settings, Targets targets)
      : settings_(settings), building_(settings.load_vocabulary() == 0), labels_(targets) {
    text_.layout.starts = {0};
    if (settings.split_sentences) text_.layout.sub_starts = {0};
  }

  // Text without labels keeps its blank lines, so that predictions come line for line.
  void read(const std::string& path) {
    const int before = text_.samples();
    int blank_lines = 0;
    ColumnCheck columns;
    for (LineReader lines(plain_path(path)); lines.next();) {
      const std::string_view line = lines.line();
      if (trim(line).empty()) {
        ++blank_lines;
        continue;
      }
      const size_t bar = line.rfind('|');
      const std::string_view label = bar == line.npos ? "" : trim(line.substr(bar + 1));
      if (labels_.expected(parse_number<int32_t>(label).has_value())) {
        if (bar == line.npos) lines.fail("expected text|label, but there is no |");
        labels_.add(lines, label);
        add(line.substr(0, bar));
      } else {
        for (; blank_lines > 0; --blank_lines) add("");
        columns.add(line, lines.line_number());
        add(line);
      }
    }
    columns.finish(path);
    for (; blank_lines > 0 && !labels_.expected(true); --blank_lines) add("");
    require_samples(path, text_.samples() - before);
  }

  std::unique_ptr<Dataset> finish(const std::string& path) {
    if (building_) build_vocabulary();
    const int32_t unknown_id =
        settings_.unknown_id == kNoWord ? settings_.words.size() : settings_.unknown_id;
    size_t unknown = 0;
    for (int32_t& id : text_.ids) {
      if (id != kNoWord) continue;
      id = unknown_id;
      ++unknown;
    }
    if (2 * unknown > text_.ids.size()) {
      BUNA_WARN("{}: {} of {} words are unknown; is the vocabulary lower-case, and for this text?",
                path, unknown, text_.ids.size());
    }
    int32_t dim = std::max(settings_.words.size(), unknown_id + 1);
    if (settings_.word_ngrams > 1) {
      add_ngrams(dim);
      dim += settings_.ngram_buckets;
    }
    const ValueShape shape{ValueShape::Kind::kIds, dim, text_.layout.levels()};
    return make_dataset({std::move(text_), std::move(labels_.values()), {}}, shape,
                        labels_.shape());
  }

 private:
  struct RecentWord {
    uint64_t letters = 0;
    int32_t id = kNoWord;
  };

  // Most tokens are short and common. A small table of those spares the vocabulary's cache misses.
  int32_t id_of(std::string_view token) {
    const auto look_up = [&] { return building_ ? seen_.add(token) : settings_.words.find(token); };
    uint64_t letters = 0;
    if (token.size() > sizeof letters) return look_up();
    std::memcpy(&letters, token.data(), sizeof letters);
    letters <<= 8 * (sizeof letters - token.size());  // little-endian: drops what follows the token
    RecentWord& recent = recent_[mix(letters, 0) % kRecentWords];
    if (recent.letters != letters) recent = {letters, look_up()};
    return recent.id;
  }

  void add(std::string_view text) {
    const std::vector<std::string_view>& tokens = tokenizer_.split(text);
    const int32_t end = checked_count(text_.ids.size() + tokens.size());
    for (size_t i = 0; i < tokens.size(); ++i) {
      text_.ids.push_back(id_of(tokens[i]));
      if (settings_.split_sentences &&
          (i + 1 == tokens.size() || (ends_sentence(tokens[i]) && !ends_sentence(tokens[i + 1])))) {
        text_.layout.sub_starts.push_back(static_cast<int32_t>(text_.ids.size()));
      }
    }
    text_.layout.starts.push_back(end);
  }

  // By falling count, and ties in the order of their bytes.
  void build_vocabulary() {
    std::vector<int32_t> counts(seen_.size()), order(seen_.size());
    for (const int32_t id : text_.ids) ++counts[id];
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](int32_t a, int32_t b) {
      return counts[a] != counts[b] ? counts[a] > counts[b] : seen_[a] < seen_[b];
    });
    if (settings_.max_words > 0) order.resize(std::min(seen_.size(), settings_.max_words));
    std::vector<int32_t> new_ids(seen_.size(), kNoWord);
    for (const int32_t id : order) {
      if (counts[id] >= settings_.min_count) new_ids[id] = settings_.words.add(seen_[id]);
    }
    if (settings_.words.size() == 0) {
      fail("no word of the text occurs {} times or more", std::max(settings_.min_count, 1));
    }
    for (int32_t& id : text_.ids) id = new_ids[id];
  }

  // Each word is followed by the n-grams that it ends, within its sentence or text.
  void add_ngrams(int32_t first_bucket) {
    const std::vector<int32_t> words = std::exchange(text_.ids, {});
    const std::vector<int32_t>& starts = text_.layout.innermost();
    std::vector<int32_t> new_starts{0};
    for (size_t unit = 0; unit + 1 < starts.size(); ++unit) {
      for (int32_t i = starts[unit]; i < starts[unit + 1]; ++i) {
        text_.ids.push_back(words[i]);
        uint64_t hash = mix(0, words[i]);
        for (int32_t j = i - 1; j >= starts[unit] && j > i - settings_.word_ngrams; --j) {
          hash = mix(hash, words[j]);
          text_.ids.push_back(first_bucket + static_cast<int32_t>(hash % settings_.ngram_buckets));
        }
      }
      new_starts.push_back(checked_count(text_.ids.size()));
    }
    SequenceLayout layout = text_.layout.degraded();
    for (int32_t& start : layout.starts) start = new_starts[start];
    (settings_.split_sentences ? layout.sub_starts : layout.starts) = std::move(new_starts);
    text_.layout = std::move(layout);
  }

  DataSettings& settings_;
  bool building_;
  WordTable seen_;
  std::vector<RecentWord> recent_{kRecentWords};
  Tokenizer tokenizer_;
  SequenceBatch text_;
  Labels labels_;
};

}  // namespace

std::unique_ptr<Dataset> read_labelled_text(Paths paths, DataSettings& settings, Targets targets) {
  if (settings.complete && settings.load_vocabulary() == 0) {
    fail("the model was not trained on text; give the words of its ids with --vocabulary");
  }
  TextReader reader(settings, targets);
  for (const std::string& path : paths) reader.read(path);
  return reader.finish(paths[0]);
}

}  // namespace buna
