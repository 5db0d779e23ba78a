#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "rescore/lists/list_reader.h"
#include "text/unicode.h"

namespace buna {
namespace {

using nlohmann::json;

// Writing an object out again recurses.
constexpr int kDeepestNesting = 100;

void check_depth(const json& value, int depth) {
  if (!value.is_structured()) return;
  if (depth > kDeepestNesting) fail("the JSON is nested more than {} deep", kDeepestNesting);
  for (const json& item : value) check_depth(item, depth + 1);
}

json parse_object(std::string_view line) {
  json object;
  try {
    object = json::parse(line);
  } catch (const json::parse_error& error) {
    if (error.byte > line.size()) fail("the JSON is cut short; each line must be a whole object");
    const std::string_view rest = line.substr(std::max<size_t>(error.byte, 1) - 1);
    if (starts_with(rest, "NaN") || starts_with(rest, "Infinity")) {
      fail("the value at byte {} is no finite number, as a score must be", error.byte);
    }
    const bool is_table = !starts_with(trim(line), "{") && line.find('\t') != std::string::npos;
    fail("this is not JSON, at byte {}{}", error.byte,
         is_table ? "; for a table, give --input=tsv" : "");
  } catch (const json::out_of_range&) {
    fail("a number is too large");
  }
  if (!object.is_object()) {
    fail("expected an object with \"id\" and \"hypotheses\", found a JSON {}", object.type_name());
  }
  check_depth(object, 1);
  return object;
}

void refuse_score_of_another_name(const json& item, size_t position) {
  for (const auto& [name, value] : item.items()) {
    for (const char* part : {"score", "prob", "logp", "likel", "cost", "nll", "confidence"}) {
      if (!value.is_number() || lower_case(name).find(part) == std::string::npos) continue;
      fail("hypothesis {} has {}, but no \"score\"; rename it, or remove it to go by the order",
           position + 1, in_quotes(name));
    }
  }
}

Hypothesis hypothesis_of(const json& item, size_t position, std::optional<bool>* has_scores) {
  const auto text = item.find("text"), score = item.find("score");
  if (text == item.end() || !text->is_string()) {
    fail("hypothesis {} must be an object whose \"text\" is a string", position + 1);
  }
  const bool is_scored = score != item.end();
  if (is_scored && !score->is_number()) {
    fail("the score of hypothesis {} is no number, but {}", position + 1, in_quotes(score->dump()));
  }
  if (has_scores->value_or(is_scored) != is_scored) {
    fail("hypothesis {} has {} \"score\", unlike those before it", position + 1,
         is_scored ? "a" : "no");
  }
  if (!is_scored) refuse_score_of_another_name(item, position);
  *has_scores = is_scored;
  return Hypothesis::scored(text->get<std::string>(),
                            is_scored ? score->get<double>() : score_of_position(position));
}

class JsonlLists final : public ListReader {
 public:
  JsonlLists(const std::string& path, bool serves)
      : lines_(plain_path(path)), live_(buna::is_live(plain_path(path))), serves_(serves) {}

  std::optional<HypothesisList> next() override {
    while (!ended_ && !ahead_) read_line();
    return std::exchange(ahead_, std::nullopt);
  }

  std::optional<double> share_read() const override { return lines_.share_read(); }
  bool is_live() const override { return live_; }

  bool ready() override {
    while (!ended_ && !ahead_) {
      if (!lines_.ready()) return false;
      read_line();
    }
    return true;
  }

  bool has_scores() const override { return has_scores_.value_or(true); }

 private:
  void read_line() {
    const int64_t lines_before = lines_.line_number();
    try {
      ended_ = !lines_.next();
      if (!ended_ && !trim(lines_.line()).empty()) parse_line();
    } catch (const Error& error) {
      const bool is_fault_of_line = lines_.line_number() > lines_before;
      if (!serves_ || !is_fault_of_line) throw;
      ahead_.emplace().json = lines_.line();
      ahead_->error = error.what();
    }
  }

  void parse_line() {
    std::optional<bool> has_scores = serves_ ? std::nullopt : has_scores_;
    HypothesisList list =
        with_context(lines_.where(), [&] { return parse_json_list(lines_.line(), &has_scores); });
    if (serves_) {
      check_request(list);
    } else {
      begin_utterance(list.key, lines_);
    }
    has_scores_ = has_scores;
    ahead_ = std::move(list);
  }

  // Scores that overflow would spoil the default weights for all later requests.
  void check_request(const HypothesisList& list) const {
    constexpr double kLargestScore = 1e100;
    if (list.key.empty()) lines_.fail("the utterance has no id");
    for (const Hypothesis& one : list.hypotheses) {
      if (std::abs(one.scores[kRecogniser]) > kLargestScore) lines_.fail("a score is too large");
    }
  }

  LineReader lines_;
  bool live_, serves_;
  std::optional<HypothesisList> ahead_;
  std::optional<bool> has_scores_;
  bool ended_ = false;
};

}  // namespace

HypothesisList parse_json_list(std::string_view line, std::optional<bool>* has_scores) {
  const json object = parse_object(line);
  const auto id = object.find("id"), items = object.find("hypotheses");
  if (id == object.end() || !(id->is_string() || id->is_number_integer())) {
    fail("the object needs an \"id\" that is a string or a whole number");
  }
  if (items == object.end() || !items->is_array()) {
    fail("the object needs \"hypotheses\", a list of objects with \"text\" and \"score\"");
  }
  HypothesisList list{id->is_string() ? id->get<std::string>() : id->dump()};
  list.json = line;
  if (const auto averaged = object.find("averaged_scores"); averaged != object.end()) {
    if (!averaged->is_boolean()) fail("\"averaged_scores\" must be true or false");
    list.averaged_scores = averaged->get<bool>();
  }
  for (const json& item : *items) {
    list.hypotheses.push_back(hypothesis_of(item, list.hypotheses.size(), has_scores));
  }
  return list;
}

std::unique_ptr<ListReader> open_jsonl_lists(const std::string& path, bool serves) {
  return std::make_unique<JsonlLists>(path, serves);
}

}  // namespace buna
