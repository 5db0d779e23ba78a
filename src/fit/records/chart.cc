#include "fit/records/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace buna {
namespace {

constexpr double kWidth = 400, kHeight = 240;
constexpr double kLeft = 52, kRight = 386, kTop = 10, kBottom = 200;  // of the plot
constexpr double kIntervals = 5;                                      // between ticks, at most

// Multiples of 1, 2 or 5 times a power of ten, from `low` or below to `high` or above.
std::vector<double> even_ticks(double low, double high) {
  const double least = (high - low) / kIntervals;
  const double power = std::pow(10, std::floor(std::log10(least)));
  const double ratio = least / power;
  const double step = power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
  std::vector<double> ticks;
  for (auto i = std::llround(std::floor(low / step)); ticks.empty() || ticks.back() < high; ++i) {
    ticks.push_back(static_cast<double>(i) * step);
  }
  return ticks;
}

// The same for a logarithmic axis.
std::vector<double> ratio_ticks(double low, double high) {
  if (high < 3 * low) return even_ticks(low, std::max(high, 1.1 * low));
  std::vector<double> ticks;
  if (high > 300 * low) {
    for (const double exponent : even_ticks(std::log10(low), std::log10(high))) {
      if (exponent == std::floor(exponent)) ticks.push_back(std::pow(10, exponent));
    }
    if (ticks.front() > low) ticks.insert(ticks.begin(), ticks.front() / 10);
    if (ticks.back() < high) ticks.push_back(ticks.back() * 10);
    return ticks;
  }
  for (auto exponent = std::llround(std::floor(std::log10(low)));; ++exponent) {
    for (const double factor : {1, 2, 3, 5}) {
      const double tick = factor * std::pow(10, exponent);
      if (factor == 3 && high > 30 * low) continue;
      if (tick <= low) ticks.clear();
      ticks.push_back(tick);
      if (tick >= high) return ticks;
    }
  }
}

std::vector<double> vertical_ticks(const Chart& chart) {
  double low = std::numeric_limits<double>::infinity(), high = 0;
  for (const ChartSeries& series : chart.series) {
    for (const ChartPoint& point : series.points) {
      low = std::min(low, point.y);
      high = std::max(high, point.y);
    }
  }
  if (chart.logarithmic) return high > 0 ? ratio_ticks(low, high) : ratio_ticks(10, 1000);
  return even_ticks(0, high > 0 ? high : 1);
}

}  // namespace

std::string short_number(double value) {
  if (value >= 999.5e6 || value < 999.5) return fmt::format("{:.3g}", value);
  return value < 999.5e3 ? fmt::format("{:.3g}k", value / 1e3)
                         : fmt::format("{:.3g}M", value / 1e6);
}

std::string Chart::svg() const {
  const std::vector<double> ticks = vertical_ticks(*this);
  const auto scaled = [&](double y) { return logarithmic ? std::log(y) : y; };
  const double low = scaled(ticks.front()), high = scaled(ticks.back());
  const auto x_at = [&](double x) { return kLeft + (kRight - kLeft) * x / x_end; };
  const auto y_at = [&](double y) {
    return kBottom + (kTop - kBottom) * (scaled(y) - low) / (high - low);
  };

  std::string out =
      fmt::format("<svg viewBox='0 0 {} {}' role='img' aria-label='{}'>\n", kWidth, kHeight, title);
  for (const double tick : ticks) {
    out += fmt::format(
        "<path class='grid' d='M{0} {1:.1f}H{2}'/>"
        "<text x='{3}' y='{1:.1f}' dy='.35em' text-anchor='end'>{4}{5}</text>\n",
        kLeft, y_at(tick), kRight, kLeft - 6, short_number(tick), y_unit);
  }
  for (const double tick : even_ticks(0, x_end)) {
    if (tick > 1.02 * x_end) break;
    out += fmt::format(
        "<path class='grid' d='M{0:.1f} {1}v4'/>"
        "<text x='{0:.1f}' y='{2}' text-anchor='middle'>{3}</text>\n",
        x_at(tick), kBottom, kBottom + 18, short_number(tick));
  }
  out += fmt::format("<text x='{}' y='{}' text-anchor='middle'>{}</text>\n", (kLeft + kRight) / 2,
                     kHeight - 5, x_label);
  for (const ChartSeries& one : series) {
    std::string corners, dots;
    for (const auto& [x, y] : one.points) {
      corners += fmt::format("{:.1f},{:.1f} ", x_at(x), y_at(y));
      if (!one.has_dots && one.points.size() > 1) continue;
      dots += fmt::format(
          "<circle class='dot' cx='{:.1f}' cy='{:.1f}' r='3'><title>{}{} at {}</title></circle>",
          x_at(x), y_at(y), short_number(y), y_unit, short_number(x));
    }
    out += fmt::format("<g class='{}'><polyline class='line' points='{}'/>{}</g>\n", one.css_class,
                       corners, dots);
  }
  return out + "</svg>";
}

}  // namespace buna
