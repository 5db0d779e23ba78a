#pragma once

#include <string>
#include <string_view>

#include "io/html_page.h"

namespace buna {

struct RunFacts {
  Facts data, network;
};

// report.html, a page that needs no other file and runs no script. `name` is any text. `metrics`
// and `curves` are the lines of metrics.jsonl and curves.jsonl, and may be empty.
std::string report_page(std::string_view name, const RunFacts& run, std::string_view metrics,
                        std::string_view curves);

}  // namespace buna
