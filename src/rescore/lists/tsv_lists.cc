#include <algorithm>
#include <array>
#include <utility>

#include "rescore/lists/list_reader.h"
#include "text/unicode.h"

namespace buna {
namespace {

enum Column { kKeyColumn, kScoreColumn, kTextColumn };

// By Column, in lower case with letters alone. Its own name is first.
constexpr std::array<std::string_view, 3> kColumnNames = {
    " utterance utteranceid utt uttid id key name file filename path audio segment ",
    " score asrscore amscore logprob logprobability avglogprob logp loglikelihood cost nll ",
    " text hypothesis hyp transcript transcription sentence words prediction "};

// As kColumnNames has it, between spaces.
std::string name_of(std::string_view field) {
  std::string name = " ";
  for (const char c : lower_case(field)) {
    if (c >= 'a' && c <= 'z') name += c;
  }
  return name + " ";
}

// The places of the fields that have the column's own name or, failing that, another of its names.
std::vector<size_t> places_of(const std::vector<std::string_view>& fields, size_t column) {
  std::vector<size_t> own, other;
  for (size_t place = 0; place < fields.size(); ++place) {
    const size_t found = kColumnNames[column].find(name_of(fields[place]));
    if (found != std::string_view::npos) (found == 0 ? own : other).push_back(place);
  }
  return own.empty() ? other : own;
}

bool is_quoted(std::string_view field) {
  return field.size() >= 2 && field.front() == '"' && field.back() == '"';
}

// Writers of CSV quote every field, or those that hold a quotation mark. Other marks are the
// text's.
std::string unquoted(std::string_view field, bool all_are_quoted) {
  if (!is_quoted(field)) return std::string(field);
  std::string text;
  bool has_marks = false;
  for (size_t i = 1; i + 1 < field.size(); ++i) {
    text += field[i];
    if (field[i] != '"') continue;
    ++i;
    if (field[i] != '"' || i + 1 == field.size()) return std::string(field);
    has_marks = true;
  }
  return has_marks || all_are_quoted ? text : std::string(field);
}

class TsvLists final : public ListReader {
 public:
  explicit TsvLists(const std::string& path)
      : lines_(plain_path(path)), live_(buna::is_live(plain_path(path))) {}

  std::optional<HypothesisList> next() override {
    while (!ended_ && whole_.hypotheses.empty()) read_line();
    if (whole_.hypotheses.empty()) std::swap(whole_, open_);
    if (whole_.hypotheses.empty()) return std::nullopt;
    return std::exchange(whole_, {});
  }

  std::optional<double> share_read() const override { return lines_.share_read(); }
  bool is_live() const override { return live_; }
  bool names_costs() const override { return names_costs_; }

  // A list is whole only when the next has begun.
  bool ready() override {
    while (!ended_ && whole_.hypotheses.empty()) {
      if (!lines_.ready()) return false;
      read_line();
    }
    return true;
  }

 private:
  void read_line() {
    ended_ = !lines_.next();
    if (ended_ || trim(lines_.line()).empty()) return;
    const std::vector<std::string_view> fields = split_at(lines_.line(), '\t');
    if (fields.size() < 2) {
      lines_.fail("expected `utterance<TAB>score<TAB>text`, but the line has no tab{}",
                  starts_with(lines_.line(), "{") ? "; for JSON, give --input=jsonl" : "");
    }
    if (!std::exchange(begun_, true) && read_header(fields)) return;
    // Tables that were joined repeat their header.
    if (!std::equal(fields.begin(), fields.end(), header_.begin(), header_.end())) read_row(fields);
  }

  bool read_header(const std::vector<std::string_view>& fields) {
    std::array<size_t, 3> found{};
    std::vector<std::string_view> rivals;
    for (size_t column = 0; column < found.size(); ++column) {
      const std::vector<size_t> places = places_of(fields, column);
      found[column] = places.empty() ? fields.size() : places[0];
      if (places.size() > 1) rivals = {fields[places[0]], fields[places[1]]};
    }
    const size_t named = found.size() - std::count(found.begin(), found.end(), fields.size());
    const auto is_number = [](auto field) { return parse_number<double>(trim(field)).has_value(); };
    if (std::any_of(fields.begin(), fields.end(), is_number)) return false;
    if (named < 2 && found[kScoreColumn] == fields.size()) return false;
    if (!rivals.empty()) {
      lines_.fail(
          "the columns {} and {} could be the same thing; name those to use `utterance`, `score` "
          "and `text`",
          in_quotes(rivals[0]), in_quotes(rivals[1]));
    }
    header_.assign(fields.begin(), fields.end());
    if (found[kScoreColumn] < fields.size()) {
      const std::string name = name_of(fields[found[kScoreColumn]]);
      names_costs_ = name == " cost " || name == " nll ";
    }
    if (named == found.size()) {
      places_ = found;
      return true;
    }
    for (size_t column = 0; column < found.size(); ++column) {
      if (fields.size() == 3 && (found[column] == column || found[column] == 3)) continue;
      lines_.fail("the header must name the columns `utterance`, `score` and `text`");
    }
    return true;
  }

  void read_row(std::vector<std::string_view> fields) {
    const size_t width = std::max<size_t>(header_.size(), 3);
    while (fields.size() > width && trim(fields.back()).empty()) fields.pop_back();
    // An empty text may have lost its tab.
    if (fields.size() + 1 == width && places_[kTextColumn] + 1 == width) fields.emplace_back();
    if (fields.size() != width) {
      lines_.fail(
          "expected {} columns, found {}{}", width, fields.size(),
          header_.empty() ? "; others than `utterance`, `score` and `text` need a header" : "");
    }
    const bool all_are_quoted = is_quoted(fields[places_[kKeyColumn]]);
    const auto cell = [&](size_t place) { return unquoted(fields[place], all_are_quoted); };
    const std::string key(trim(cell(places_[kKeyColumn])));
    Hypothesis hypothesis =
        Hypothesis::scored(cell(places_[kTextColumn]),
                           lines_.number<double>(trim(cell(places_[kScoreColumn])), "a score"));
    for (size_t place = 0; place < width; ++place) {
      if (std::find(places_.begin(), places_.end(), place) != places_.end()) continue;
      hypothesis.fields.emplace_back(unquoted(header_[place], true), cell(place));
    }
    if (open_.hypotheses.empty() || key != open_.key) {
      begin_utterance(key, lines_);
      whole_ = std::exchange(open_, {key});
    }
    open_.hypotheses.push_back(std::move(hypothesis));
  }

  LineReader lines_;
  bool live_;
  std::vector<std::string> header_;
  std::array<size_t, 3> places_{0, 1, 2};  // by Column
  HypothesisList whole_, open_;
  bool begun_ = false, ended_ = false, names_costs_ = false;
};

}  // namespace

std::unique_ptr<ListReader> open_tsv_lists(const std::string& path) {
  return std::make_unique<TsvLists>(path);
}

}  // namespace buna
