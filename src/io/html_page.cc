#include "io/html_page.h"

#include <fmt/core.h>

namespace buna {
namespace {

constexpr const char* kStyle = R"(
:root { color-scheme: light dark; --page: #f6f5f2; --card: #fff; --ink: #1d1c1a; --soft: #625f59;
        --rule: #e2dfd9; --blue: #1f6fc4; --orange: #b8490a }
@media (prefers-color-scheme: dark) {
  :root { --page: #161514; --card: #211f1d; --ink: #eeebe6; --soft: #aaa59c; --rule: #3a3733;
          --blue: #6cb0f5; --orange: #f59c5a }
}
body { max-width: 64rem; margin: 0 auto; padding: 1.5rem 1rem; background: var(--page);
       color: var(--ink); font: 15px/1.45 system-ui, sans-serif }
h1 { margin: 0; font-size: 1.5rem; overflow-wrap: anywhere }
h2 { margin: 0; font-size: 1rem }
p, dt, th { color: var(--soft); font-weight: normal }
p { margin: 0 0 .5rem; font-size: .875rem }
dl, main { display: grid; gap: 1rem; margin: 1rem 0 }
dl { grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)) }
dd { margin: 0; font-size: 1.5rem; font-weight: 600 }
main { grid-template-columns: repeat(auto-fit, minmax(min(21rem, 100%), 1fr)) }
body > section { margin: 1rem 0 }
code { font-size: .875rem; overflow-wrap: anywhere }
.facts th, .facts td { text-align: left; white-space: normal; overflow-wrap: anywhere;
                       vertical-align: baseline; border-top: 1px solid var(--rule) }
.facts th { width: 6.5rem }
section { padding: .8rem; border: 1px solid var(--rule); border-radius: 8px;
          background: var(--card); overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .5rem; text-align: right }
td { border-top: 1px solid var(--rule); white-space: nowrap }
@media (max-width: 30rem) {
  th, td { padding: .3rem .2rem; font-size: 13px }
}
)";

}  // namespace

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text) {
    const bool special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    html += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return html;
}

std::string html_figures(const Facts& figures) {
  std::string html = "<dl>\n";
  for (const auto& [name, value] : figures) {
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", escaped(name), escaped(value));
  }
  return html + "</dl>\n";
}

std::string html_facts(std::string_view title, const Facts& facts) {
  std::string html = fmt::format("<section><h2>{}</h2>\n<table class='facts'>\n", escaped(title));
  for (const auto& [name, value] : facts) {
    html += fmt::format("<tr><th>{}<td dir='auto'>{}\n", escaped(name), escaped(value));
  }
  return html + "</table></section>\n";
}

std::string html_page(std::string_view title, std::string_view note, std::string_view style,
                      std::string_view body) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
      "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
      "<link rel='icon' href='data:,'>\n<title>{0}</title>\n<style>{2}{3}</style>\n"
      "<h1>{0}</h1>\n<p>{1}</p>\n{4}</html>\n",
      escaped(title), escaped(note), kStyle, style, body);
}

}  // namespace buna
