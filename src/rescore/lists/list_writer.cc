#include "rescore/lists/list_writer.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "io/fields.h"
#include "rescore/confidence.h"
#include "rescore/lists/posteriors.h"
#include "text/unicode.h"

namespace buna {
namespace {

using nlohmann::ordered_json;

// A float's worth of digits, and never a negative zero.
double shortened(double value) {
  return parse_number<double>(fmt::format("{:.7g}", value + 0.0)).value_or(value);
}

// Moves a field of the input out of the way of ours, to `input_<name>`.
void make_room(const std::string& name, ordered_json* item) {
  if (!item->contains(name)) return;
  make_room("input_" + name, item);
  ordered_json value = std::move((*item)[name]);
  item->erase(name);
  (*item)["input_" + name] = std::move(value);
}

ordered_json object_of(const HypothesisList& list, bool costs) {
  if (!list.json.empty()) return ordered_json::parse(list.json);
  ordered_json items = ordered_json::array();
  for (const Hypothesis& hypothesis : list.hypotheses) {
    ordered_json& item = items.emplace_back();
    item["text"] = hypothesis.text;
    item["score"] = (costs ? -1 : 1) * hypothesis.scores[kRecogniser];
    for (const auto& [name, value] : hypothesis.fields) {
      std::string free = name;
      while (item.contains(free)) free.insert(0, "input_");
      item[free] = value;
    }
  }
  ordered_json object;
  object["id"] = list.key;
  object["hypotheses"] = std::move(items);
  return object;
}

// Null unless the line's object has one, before any place where it is broken.
ordered_json id_in_json(const std::string& line) {
  using Event = ordered_json::parse_event_t;
  ordered_json id;
  bool is_next = false;
  const auto watch = [&](int depth, Event event, const ordered_json& value) {
    if (is_next && event == Event::value) id = value;
    is_next = depth == 1 && event == Event::key && value == "id";
    return depth == 0 || is_next;
  };
  const ordered_json rest = ordered_json::parse(line, watch, /*allow_exceptions=*/false);
  return id;
}

ordered_json named_scores(const Scores& scores, const Scores& factors, const ModelSet& models) {
  ordered_json named;
  const auto add = [&](const std::string& prefix, const ScoreName& score, size_t i) {
    if (!score.always_shown && (factors[i] == 0 || scores[i] == 0)) return;
    named[prefix + score.name] = i == kRecogniser ? scores[i] : shortened(scores[i]);
  };
  for (size_t i = 0; i < kInputScoreCount; ++i) add("", kInputScoreNames[i], i);
  for (size_t model = 0; model < models.size(); ++model) {
    for (size_t i = 0; i < kModelScoreCount; ++i) {
      add(models.prefix(model), kModelScoreNames[i], first_score_of(model) + i);
    }
  }
  return named;
}

}  // namespace

std::string text_line(const HypothesisList& list, const Ranking& ranking) {
  if (std::string_view key = list.key; take_word(&key) != list.key) {
    fail("the id {} has white space, so it cannot start a line of text; give --output=jsonl",
         in_quotes(list.key));
  }
  std::string line = list.key;
  std::string_view rest;
  if (!ranking.order.empty()) rest = list.hypotheses[ranking.order[0]].text;
  for (std::string_view word; !(word = take_field(&rest)).empty();) line.append(" ").append(word);
  return line + "\n";
}

std::string json_line(const HypothesisList& list, const Calibration& calibration,
                      const ModelSet& models, bool costs, const std::vector<double>* of_words) {
  const Scores factors = calibration.weights.factors();
  const Ranking ranking(list, factors);
  const std::vector<double> posteriors = posteriors_of(ranking, calibration.temperature());
  ordered_json object = object_of(list, costs), items = ordered_json::array();
  for (const size_t position : ranking.order) {
    ordered_json item = std::move(object["hypotheses"][position]);
    for (const char* name : {"total", "confidence", "scores", "word_confidences"}) {
      make_room(name, &item);
    }
    item["total"] = ranking.totals[position];
    item["confidence"] = shortened(posteriors[position]);
    item["scores"] = named_scores(list.hypotheses[position].scores, factors, models);
    if (items.empty()) {
      std::vector<double> confidences =
          of_words ? *of_words : word_posteriors(list, ranking, calibration.temperature());
      for (double& one : confidences) one = shortened(word_confidence(one, calibration.weights));
      item["word_confidences"] = confidences;
    }
    items.push_back(std::move(item));
  }
  object["hypotheses"] = std::move(items);
  return object.dump() + "\n";
}

std::string error_line(const HypothesisList& list) {
  ordered_json object;
  object["id"] = id_in_json(list.json);
  object["error"] = list.error;
  return object.dump(-1, ' ', false, ordered_json::error_handler_t::replace) + "\n";
}

}  // namespace buna
