// Pages that need no other file and run no script.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace buna {

// Any text, as HTML that shows it.
std::string escaped(std::string_view text);

// Names, with their values as text.
using Facts = std::vector<std::pair<std::string, std::string>>;
// In large type, side by side.
std::string html_figures(const Facts& figures);
std::string html_facts(std::string_view title, const Facts& facts);

// `title` and `note` are text. `style` adds to the common one.
std::string html_page(std::string_view title, std::string_view note, std::string_view style,
                      std::string_view body);

}  // namespace buna
