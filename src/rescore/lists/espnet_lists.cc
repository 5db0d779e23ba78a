// ESPnet leaves logdir/output.N/Kbest_recog/{text,score,token,token_int} for job N and rank K. A
// job's files list the utterances in one order, but those of a high rank may lack some.
#include <filesystem>
#include <map>
#include <utility>

#include "rescore/lists/list_reader.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

// The folders `<before>N<after>` of `parent`, by N.
std::map<uint32_t, fs::path> numbered_folders(const fs::path& parent, std::string_view before,
                                              std::string_view after) {
  std::map<uint32_t, fs::path> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent)) {
    const std::string name = entry.path().filename();
    if (!entry.is_directory() || !starts_with(name, before) || !ends_with(name, after)) continue;
    const auto number = parse_number<uint32_t>(
        std::string_view(name).substr(before.size(), name.size() - before.size() - after.size()));
    if (number) folders.emplace(*number, entry.path());
  }
  return folders;
}

// A file of lines `utterance value`, held at its next line.
class KeyedLines {
 public:
  explicit KeyedLines(const fs::path& path) : lines_(plain_path(path)) { advance(); }

  const LineReader& lines() const { return lines_; }
  // Empty at the end.
  std::string_view key() const { return key_; }
  std::string_view value() const { return value_; }

  void advance() {
    value_ = lines_.next_nonblank() ? lines_.line() : "";
    key_ = take_field(&value_);
    value_ = trim(value_);
  }

  // Requires it to be where `text`, of the same folder, is.
  void keep_up_with(const KeyedLines& text) const {
    if (key_ == text.key_) return;
    const auto shown = [](std::string_view key) {
      return key.empty() ? "the end" : in_quotes(key);
    };
    lines_.fail("expected {}, as in {}, found {}", shown(text.key_), text.lines_.where(),
                shown(key_));
  }

 private:
  LineReader lines_;
  std::string_view key_, value_;
};

class RankFolder {
 public:
  explicit RankFolder(const fs::path& folder) : text_(folder / "text"), score_(folder / "score") {
    for (const char* name : {"token", "token_int"}) {
      if (fs::exists(folder / name)) others_.try_emplace(name, folder / name);
    }
  }

  const KeyedLines& text() const { return text_; }

  Hypothesis take() {
    score_.keep_up_with(text_);
    Hypothesis hypothesis = Hypothesis::scored(std::string(text_.value()), score());
    for (auto& [name, file] : others_) {
      file.keep_up_with(text_);
      hypothesis.fields.emplace_back(name, file.value());
      file.advance();
    }
    text_.advance();
    score_.advance();
    return hypothesis;
  }

  void finish() const {
    if (!text_.key().empty()) {
      text_.lines().fail("1best_recog does not have the utterance {} at this point",
                         in_quotes(text_.key()));
    }
    score_.keep_up_with(text_);
  }

 private:
  // From `-5.5`, `tensor(-5.5)` or `tensor(-5.5, device='cuda:0')`.
  double score() const {
    constexpr std::string_view kTensor = "tensor(";
    std::string_view value = score_.value();
    if (starts_with(value, kTensor) && ends_with(value, ")")) {
      value = value.substr(kTensor.size(), value.find_first_of(",)") - kTensor.size());
    }
    return score_.lines().number<double>(value, "a score");
  }

  KeyedLines text_, score_;
  std::map<std::string, KeyedLines> others_;
};

// The file beside a job's folder that lists what it was to decode.
std::string keys_of(uint32_t job) { return fmt::format("keys.{}.scp", job); }

void refuse_unfinished(const fs::path& keys, const fs::path& text) {
  const auto count = [](const fs::path& path) {
    int64_t lines = 0;
    for (LineReader reader(plain_path(path)); reader.next_nonblank();) ++lines;
    return lines;
  };
  if (!fs::exists(keys)) return;
  if (const int64_t wanted = count(keys), found = count(text); found < wanted) {
    fail("{} has {} of the {} utterances of {}, so its job did not finish", text.string(), found,
         wanted, keys.string());
  }
}

class EspnetLists final : public ListReader {
 public:
  explicit EspnetLists(const fs::path& directory) {
    if (!fs::is_directory(directory)) {
      fail("--input=espnet needs a decoding directory, and {} is none", directory.string());
    }
    const fs::path logs = directory / "logdir";
    jobs_ = numbered_folders(fs::is_directory(logs) ? logs : directory, "output.", "");
    if (jobs_.empty()) jobs_.emplace(1, directory);
    const fs::path parent = jobs_.begin()->second.parent_path();
    uint32_t absent = 1;
    while (jobs_.count(absent) != 0) ++absent;
    if (absent < jobs_.rbegin()->first || fs::exists(parent / keys_of(absent))) {
      fail("{} lacks output.{}, so that job's utterances would be lost", parent.string(), absent);
    }
  }

  std::optional<HypothesisList> next() override {
    while (ranks_.empty() || ranks_.at(1).text().key().empty()) {
      for (const auto& rank : ranks_) rank.second.finish();
      if (jobs_.empty()) return std::nullopt;
      const auto job = jobs_.extract(jobs_.begin());
      open_job(job.key(), job.mapped());
    }
    const KeyedLines& best = ranks_.at(1).text();
    HypothesisList list{std::string(best.key())};
    begin_utterance(list.key, best.lines());
    for (auto& [rank, folder] : ranks_) {
      if (folder.text().key() == list.key) list.hypotheses.push_back(folder.take());
    }
    return list;
  }

  std::optional<double> share_read() const override {
    if (ranks_.empty()) return 0;
    const double of_job = ranks_.at(1).text().lines().share_read().value_or(1);
    return (opened_ - 1 + of_job) / (opened_ + static_cast<double>(jobs_.size()));
  }

 private:
  void open_job(uint32_t number, const fs::path& job) {
    ranks_.clear();
    ++opened_;
    for (const auto& [rank, folder] : numbered_folders(job, "", "best_recog")) {
      ranks_.try_emplace(rank, folder);
    }
    if (ranks_.count(1) == 0) {
      fail("{} has no 1best_recog; expected ESPnet's logdir/output.N/Kbest_recog", job.string());
    }
    refuse_unfinished(job.parent_path() / keys_of(number), job / "1best_recog" / "text");
  }

  std::map<uint32_t, fs::path> jobs_;  // those still to be read
  std::map<uint32_t, RankFolder> ranks_;
  int opened_ = 0;
};

}  // namespace

std::unique_ptr<ListReader> open_espnet_lists(const std::string& directory) {
  return std::make_unique<EspnetLists>(directory);
}

}  // namespace buna
