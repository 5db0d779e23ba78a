#pragma once

#include <string>
#include <string_view>

namespace buna {

// report.html, a page that needs no other file and runs no script. `name` is any text. `metrics`
// and `curves` are the lines of metrics.jsonl and curves.jsonl, and may be empty.
std::string report_page(std::string_view name, std::string_view metrics, std::string_view curves);

}  // namespace buna
