#include "fit/records/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/progress.h"
#include "fit/records/chart.h"
#include "io/fields.h"

namespace buna {
namespace {

constexpr const char* kChartStyle = R"(
svg { display: block; width: 100% }
text { fill: var(--soft); font-size: 12px }
.training { color: var(--blue) }
.dev { color: var(--orange) }
.grid { stroke: var(--rule) }
.line { fill: none; stroke: currentColor; stroke-width: 1.6; stroke-linejoin: round }
.dot { fill: currentColor }
.best { font-weight: bold }
@media (max-width: 30rem) { text { font-size: 14px } }
)";

constexpr const char* kPerWord = "dev_perplexity_per_word";  // only a subword model has it
// Figures beyond this come from a run that has diverged, and fit no axis.
constexpr double kLargest = 1e30;
// Nor can an axis be divided that is shorter than this.
constexpr double kSmallest = 1e-300;

// A line of JSON.
class Record {
 public:
  explicit Record(std::string_view line) {
    const nlohmann::json object = nlohmann::json::parse(line, nullptr, false);
    for (const auto& item : object.items()) {
      if (item.value().is_number()) numbers_[item.key()] = item.value();
      if (item.value().is_boolean() && item.value().get<bool>()) numbers_[item.key()] = 1;
    }
  }

  // NaN if there is no such number.
  double operator[](const std::string& key) const {
    const auto found = numbers_.find(key);
    if (found == numbers_.end() || std::abs(found->second) >= kLargest) return NAN;
    return std::abs(found->second) < kSmallest ? 0 : found->second;
  }

 private:
  std::map<std::string, double> numbers_;
};

using Records = std::vector<Record>;

Records parse_records(std::string_view lines) {
  Records records;
  for (const std::string_view line : split_at(lines, '\n')) {
    if (const Record record(line); record["epochs"] > 0) records.push_back(record);
  }
  return records;
}

std::string decimal(double value) {
  return std::isnan(value) ? "\u2013" : fmt::format("{:.2f}", value);
}

std::string duration(double seconds) { return seconds >= 0 ? format_duration(seconds) : "\u2013"; }

// Leaves out values below `least`, and missing ones.
ChartSeries series_of(const Records& records, const char* key, double least, double scale = 1) {
  ChartSeries series{"training", {}};
  for (const Record& record : records) {
    if (record[key] >= least) series.points.push_back({record["epochs"], scale * record[key]});
  }
  return series;
}

class Page {
 public:
  Page(std::string_view metrics, std::string_view curves)
      : evaluations_(parse_records(metrics)), points_(parse_records(curves)) {
    if (points_.empty()) points_ = evaluations_;
    if (points_.empty()) return;
    last_ = &points_.back();
    for (const Record& record : evaluations_) {
      if (record["epochs"] >= (*last_)["epochs"]) last_ = &record;
      if (!best_ || (*best_)["provisional"] == 1 ||
          record["dev_perplexity"] < (*best_)["dev_perplexity"])
        best_ = &record;
    }
    has_pieces_ = best_ && !std::isnan((*best_)[kPerWord]);
  }

  std::string body() const {
    if (!last_) return "<p>Training has just begun, so there is nothing to show yet.</p>\n";
    return figures() + charts() + table();
  }

 private:
  const char* unit() const { return has_pieces_ ? "piece" : "word"; }

  std::string figures() const {
    Facts facts{{"Best dev perplexity", decimal(best_ ? (*best_)["dev_perplexity"] : NAN)}};
    if (has_pieces_) facts.emplace_back("The same per word", decimal((*best_)[kPerWord]));
    facts.emplace_back("Epochs", decimal((*last_)["epochs"]));
    facts.emplace_back("Time", duration((*last_)["seconds"]));
    facts.emplace_back(has_pieces_ ? "Pieces a second" : "Words a second",
                       short_number((*last_)["words_per_second"]));
    return html_figures(facts);
  }

  std::string charts() const {
    std::string html;
    const auto add = [&](const char* title, const std::string& note,
                         std::vector<ChartSeries> series, bool logarithmic, const char* y_unit) {
      const Chart chart{title,       "epochs", std::move(series), (*last_)["epochs"],
                        logarithmic, y_unit};
      html +=
          fmt::format("<section><h2>{}</h2><p>{}</p>\n{}</section>\n", title, note, chart.svg());
    };
    add("Perplexity",
        fmt::format("<b class='training'>&#9473; training</b> and <b class='dev'>&#9679; dev</b>, "
                    "per {}",
                    unit()),
        {series_of(points_, "train_perplexity", 1),
         {"dev", series_of(evaluations_, "dev_perplexity", 1).points, true}},
        true, "");
    add("Learning rate", "With its schedule, and any rollbacks",
        {series_of(points_, "learning_rate", 0)}, false, "");
    add("Clipping", "Steps whose gradient was scaled down; 100% is usual",
        {series_of(points_, "clipped", 0, 100)}, false, "%");
    add("Speed", fmt::format("In {}s a second, while training", unit()),
        {series_of(points_, "words_per_second", 0)}, false, "");
    return "<main>\n" + html + "</main>\n";
  }

  std::string table() const {
    if (evaluations_.empty()) return "";
    const char* const fifth = has_pieces_ ? kPerWord : "dev_perplexity_known";
    std::string html = fmt::format(
        "<section><h2>Evaluations</h2><p>Perplexities. The model that is kept is in bold.</p>\n"
        "<table><tr><th>Epoch<th>Time<th>Training<th>Dev<th>{}\n",
        has_pieces_ ? "Dev, per word" : "Dev, known words");
    for (const Record& row : evaluations_) {
      html += fmt::format("<tr{}><td>{}<td>{}<td>{}<td>{}<td>{}\n",
                          &row == best_ ? " class='best'" : "", decimal(row["epochs"]),
                          duration(row["seconds"]), decimal(row["train_perplexity"]),
                          decimal(row["dev_perplexity"]), decimal(row[fifth]));
    }
    return html + "</table></section>\n";
  }

  Records evaluations_, points_;
  const Record *last_ = nullptr, *best_ = nullptr;
  bool has_pieces_ = false;
};

}  // namespace

std::string report_page(std::string_view name, const RunFacts& run, std::string_view metrics,
                        std::string_view curves) {
  return html_page(name, "From rnnlm-fit, which rewrites this page at each checkpoint.",
                   kChartStyle,
                   Page(metrics, curves).body() + html_facts("Command and data", run.data) +
                       html_facts("Network", run.network));
}

}  // namespace buna
