#include "text/corpora/text_directory.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <numeric>
#include <utility>

#include "base/log.h"
#include "io/output.h"
#include "text/sentence_reader.h"
#include "text/words/symbols.h"
#include "text/words/word_line.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

constexpr int kSpotCheckLines = 10;
constexpr int64_t kMostWords = 1e15;  // in a source, so that sums of counts cannot overflow

struct WordCounts {
  WordTable words;
  std::vector<int64_t> counts;

  void add(std::string_view word, int64_t count) {
    const auto id = static_cast<size_t>(words.add(word));
    if (id == counts.size()) counts.push_back(0);
    counts[id] += count;
  }
  // Ties stay in the order in which the words were first seen.
  template <typename Before>
  std::vector<int32_t> sorted_ids(const Before& before) const {
    std::vector<int32_t> ids(counts.size());
    std::iota(ids.begin(), ids.end(), 0);
    std::stable_sort(ids.begin(), ids.end(), before);
    return ids;
  }
};

// Equal times leave the order open, so then the text is counted again if that is possible.
bool is_stale(const std::string& counts_path, const std::string& text_path) {
  if (!fs::exists(counts_path)) return true;
  const auto counted = fs::last_write_time(counts_path), edited = fs::last_write_time(text_path);
  return counted < edited || (counted == edited && access(counts_path.c_str(), W_OK) == 0);
}

void write_counts(const std::string& text_path, const std::string& counts_path) {
  WordCounts tally;
  for (SentenceReader reader(plain_path(text_path)); reader.next_line();) {
    for (std::string_view text : reader.sentences()) {
      while (!text.empty()) tally.add(take_field(&text), 1);
      tally.add("</s>", 1);
    }
  }
  const WordTable& words = tally.words;
  Output output(plain_path(counts_path));
  for (const int32_t id : tally.sorted_ids([&](int a, int b) { return words[a] < words[b]; })) {
    write_word_line(output, words[id], tally.counts[id]);
  }
  output.close();
}

void validate_text(const std::string& path, bool spot_check, bool allow_internal_eos) {
  int64_t checked = 0;
  for (LineReader lines(plain_path(path)); lines.next_nonblank();) {
    const std::vector<std::string_view>& words = lines.fields();
    for (const std::string_view& word : words) {
      const Symbol symbol = symbol_of(word);
      if (symbol == Symbol::kNone || symbol == Symbol::kUnknown) continue;
      if (symbol == Symbol::kEos && allow_internal_eos && &word != &words.back()) continue;
      lines.fail("{} is reserved; write a sentence a line, with no marks around it", word);
    }
    if (++checked == kSpotCheckLines && spot_check) break;
  }
  if (checked == 0) fail("{} is empty or has only blank lines", path);
}

}  // namespace

TextDirectory::TextDirectory(std::string path) : path_(std::move(path)) {
  if (!fs::is_directory(path_)) fail("the text directory {} does not exist", path_);
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    const fs::path& file = entry.path();
    if (entry.is_directory() || starts_with(file.filename().native(), ".")) continue;
    if (file.extension() == ".txt") {
      names_.push_back(file.stem());
    } else if (file.extension() != ".counts") {
      other_files_.push_back(file);
    }
  }
  if (names_.empty()) fail("{} has no text: no file is named NAME.txt", path_);
  std::sort(names_.begin(), names_.end());
}

void TextDirectory::validate(bool spot_check, bool allow_internal_eos) const {
  if (!other_files_.empty()) {
    fail("{} does not belong in a text directory, which holds only NAME.txt and NAME.counts",
         *std::min_element(other_files_.begin(), other_files_.end()));
  }
  if (!std::binary_search(names_.begin(), names_.end(), kDev)) fail("{} has no dev.txt", path_);
  if (names_.size() == 1) fail("{} has no training text beside dev.txt", path_);
  for (const std::string& name : names_) {
    validate_text(text_path(name), spot_check, allow_internal_eos);
  }
}

std::vector<WeightedSource> TextDirectory::read_weights(const std::string& path) const {
  std::map<std::string, WeightedSource> listed;
  for (LineReader lines(plain_path(path)); lines.next_nonblank();) {
    const std::vector<std::string_view>& fields = lines.fields();
    if (fields.size() < 3) {
      lines.fail("expected `name multiplicity weight`, found {}", in_quotes(lines.line()));
    }
    const std::string_view multiplicity = fields[fields.size() - 2];
    // A file's name may hold spaces.
    const std::string_view name = lines.line().substr(0, multiplicity.data() - lines.line().data());
    const WeightedSource source{std::string(trim(name)),
                                lines.number<int32_t>(multiplicity, "a whole multiplicity"),
                                lines.number<double>(fields.back(), "a weight")};
    if (source.multiplicity < 1 || source.weight <= 0) {
      lines.fail("the multiplicity and the weight must be above 0");
    }
    lines.number<float>(fields.back(), "a weight of single precision");  // as the splits have it
    if (!listed.emplace(source.name, source).second) lines.fail("{} is repeated", source.name);
    if (!std::binary_search(names_.begin(), names_.end(), source.name)) {
      BUNA_WARN("{}: there is no {}", lines.where(), text_path(source.name));
    }
  }
  std::vector<WeightedSource> sources;
  for (const std::string& name : names_) {
    if (name == kDev) continue;
    const auto found = listed.find(name);
    if (found == listed.end()) {
      fail("{} has no weight for {}; add a line such as `{} 1 1.0`", path, text_path(name), name);
    }
    sources.push_back(found->second);
  }
  return sources;
}

void TextDirectory::ensure_counts() const {
  for (const std::string& name : names_) ensure_counts(name);
}

std::string TextDirectory::ensure_counts(const std::string& name) const {
  const std::string text = text_path(name);
  std::string counts = path_ + "/" + name + ".counts";
  if (is_stale(counts, text)) write_counts(text, counts);
  return counts;
}

void TextDirectory::visit_counts(
    const std::string& name, const std::function<void(std::string_view, int64_t)>& visit) const {
  int64_t total = 0;
  for (LineReader lines(plain_path(ensure_counts(name))); lines.next_nonblank();) {
    const std::vector<std::string_view>& fields = lines.fields();
    const int64_t count = fields.size() == 2 ? parse_number<int64_t>(fields[1]).value_or(-1) : -1;
    if (count < 0 || count > kMostWords - total) {
      lines.fail("expected `word count`, found {}; delete the file to have it made again",
                 in_quotes(lines.line()));
    }
    total += count;
    visit(fields[0], count);
  }
}

WordTable TextDirectory::all_words() const {
  WordCounts tally;
  for (const std::string& name : names_) {
    visit_counts(name, [&](std::string_view word, int64_t count) { tally.add(word, count); });
  }
  WordTable words;
  for (const SymbolName& special : kSymbolNames) {
    if (special.symbol != Symbol::kUnknown) words.add(special.usual);
  }
  const std::vector<int64_t>& counts = tally.counts;
  for (const int32_t id : tally.sorted_ids([&](int a, int b) { return counts[a] > counts[b]; })) {
    words.add(tally.words[id]);
  }
  return words;
}

}  // namespace buna
