#include "learn/options/schedule.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "io/fields.h"

namespace buna {
namespace {

// Removes `mark` and what follows it from `text`, and returns the latter.
std::optional<std::string_view> take_suffix(std::string_view* text, char mark) {
  const size_t place = text->find(mark);
  if (place == std::string_view::npos) return std::nullopt;
  const std::string_view suffix = text->substr(place + 1);
  *text = text->substr(0, place);
  return trim(suffix);
}

template <typename T>
T number_at_least(T least, std::string_view text, const char* wanted) {
  const std::optional<T> number = parse_number<T>(trim(text));
  if (!number || !(*number >= least) || std::isinf(*number)) {
    fail("expected {}, found {}; a schedule is like 0.5x3,0.3x2,0.1/sample", wanted,
         in_quotes(text));
  }
  return *number;
}

double parse_unit(std::string_view text) {
  if (text == "minibatch") return Schedule::kPerMinibatch;
  if (text == "sample" || text == "tau") return Schedule::kPerSample;
  return number_at_least(1.0, text, "sample, minibatch, tau or a number of samples after /");
}

}  // namespace

Schedule Schedule::parse(std::string_view text) {
  Schedule schedule;
  if (const auto size = take_suffix(&text, '@')) {
    schedule.epoch_size = number_at_least<int64_t>(1, *size, "a number of samples after @");
  }
  const auto unit = take_suffix(&text, '/');
  if (unit) schedule.unit = parse_unit(*unit);
  schedule.pieces.clear();
  for (std::string_view piece : split_at(text, ',')) {
    const auto count = take_suffix(&piece, 'x');
    const double epochs = count ? number_at_least(1e-9, *count, "epochs above 0 after x") : 1;
    double value = number_at_least(0.0, piece, "a number, at least 0");
    if (unit == "tau" && value > 0) value = std::exp(-1 / value);
    schedule.pieces.push_back({epochs, value});
  }
  return schedule;
}

double Schedule::at(const UpdateTime& time) const {
  const double now =
      epoch_size > 0 ? static_cast<double>(time.samples_seen) / epoch_size : time.epochs;
  double end = 0;
  for (const Piece& piece : pieces) {
    end += piece.epochs;
    if (end > now) return piece.value;
  }
  return pieces.back().value;
}

double Schedule::compounded(const UpdateTime& time) const {
  const double samples = unit.value_or(kPerMinibatch);
  return samples == kPerMinibatch ? at(time) : std::pow(at(time), time.samples / samples);
}

double Schedule::largest() const {
  double largest = 0;
  for (const Piece& piece : pieces) largest = std::max(largest, piece.value);
  return largest;
}

}  // namespace buna
