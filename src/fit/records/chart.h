// Line charts as inline SVG. They have no colours of their own: the page styles the classes `grid`,
// `line` and `dot`, and each series' class.
#pragma once

#include <string>
#include <vector>

namespace buna {

struct ChartPoint {
  double x, y;
};

struct ChartSeries {
  std::string css_class;
  std::vector<ChartPoint> points;  // finite, not negative, and positive on a logarithmic axis
  bool has_dots = false;
};

// Its texts are written as they are, so they must be valid in HTML.
struct Chart {
  std::string title, x_label;
  std::vector<ChartSeries> series;
  double x_end = 1;          // the horizontal axis starts at 0
  bool logarithmic = false;  // otherwise the vertical one does too
  const char* y_unit = "";

  std::string svg() const;
};

// With about three digits, as in 0.00125, 41.3 and 12.5k.
std::string short_number(double value);

}  // namespace buna
