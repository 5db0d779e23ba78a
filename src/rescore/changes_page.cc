#include "rescore/changes_page.h"

#include <fmt/core.h>

#include <cstdlib>
#include <vector>

#include "lat/errors/alignment.h"

namespace buna {
namespace {

constexpr size_t kMostShown = 100;  // of each group

// Marks differ in more than colour.
constexpr const char* kChangesStyle = R"(
a { color: var(--blue) }
h3 { margin: .8rem 0 .2rem; padding-top: .6rem; border-top: 1px solid var(--rule);
     font-size: .875rem; overflow-wrap: anywhere }
h3 span { color: var(--soft); font-weight: normal }
.change th, .change td { padding: .1rem 0; border: 0 }
.change th { width: 6rem }
mark, del { padding: 0 .15em; border-radius: 3px; color: var(--orange);
            background: color-mix(in srgb, var(--orange) 14%, transparent) }
mark { font-weight: 600 }
del { color: var(--soft); background: none }
)";

using Units = std::vector<int32_t>;

// Marks what `heard` has in the place of `said` or beside it, and strikes out what it lacks.
std::string marked(const Units& said, const Units& heard, const WordTable& units, const char* gap) {
  std::string html;
  size_t in_said = 0, in_heard = 0;
  for (const Edit edit : align(said, heard)) {
    const std::string word =
        escaped(units[edit == Edit::kDeletion ? said[in_said] : heard[in_heard]]);
    const char* tag = edit == Edit::kDeletion ? "del" : "mark";
    html += (html.empty() ? "" : gap) +
            (edit == Edit::kMatch ? word : fmt::format("<{0}>{1}</{0}>", tag, word));
    in_said += edit != Edit::kInsertion;
    in_heard += edit != Edit::kDeletion;
  }
  return html;
}

}  // namespace

void ChangesPage::add(const Change& change, const std::string* reference) {
  WordTable units;
  const Comparison comparison =
      reference ? comparison_ : Comparison{true, false, comparison_.characters};
  const Units before = comparison.units_of(change.before, &units),
              after = comparison.units_of(change.after, &units);
  const Units said = reference ? comparison.units_of(*reference, &units) : before;
  const int64_t was = count_errors(said, before).errors(), is = count_errors(said, after).errors();
  Group& group = !reference || is == was ? others_ : is < was ? fixed_ : broken_;
  const std::pair place{-std::abs(is - was), group.count++};
  if (group.shown.size() == kMostShown) {
    if (place > group.shown.rbegin()->first) return;
    group.shown.erase(std::prev(group.shown.end()));
  }
  const auto row = [&](const char* name, const Units& heard) {
    return fmt::format("<tr><th>{}<td dir='auto'>{}\n", name,
                       marked(said, heard, units, comparison.characters ? "" : " "));
  };
  group.shown[place] = fmt::format(
      "<h3>{} <span>{}</span></h3>\n<table class='facts change'>\n{}{}{}</table>\n",
      escaped(change.key), reference ? fmt::format("errors: {} to {}", was, is) : "",
      reference ? row("Reference", said) : "", row("Before", before), row("After", after));
}

std::string ChangesPage::html(const std::string& title, Facts figures, const Facts& job) const {
  std::string links, sections;
  for (const Group* group : {&fixed_, &broken_, &others_}) {
    if (group->count == 0) continue;
    figures.emplace_back(group->title, std::to_string(group->count));
    links += fmt::format(" <a href='#{0}'>{0}</a>", group->title);
    const bool cut = group->count > static_cast<int64_t>(kMostShown);
    sections +=
        fmt::format("<section id='{0}'><h2>{0}</h2><p>{1}{2}</p>\n", group->title, group->note,
                    cut ? fmt::format(" Here are {} of the {}.", kMostShown, group->count) : "");
    for (const auto& [place, html] : group->shown) sections += html;
    sections += "</section>\n";
  }
  const std::string key = sections.empty() ? "<p>Rescoring changed no choice.</p>\n"
                                           : "<p>Against the reference, or else the text before, "
                                             "<mark>marked</mark> words are wrong or new, "
                                             "and <del>struck</del> ones are missing. Go to:" +
                                                 links + "</p>\n";
  return html_page(title, "From rnnlm-rescore.", kChangesStyle,
                   html_figures(figures) + html_facts("The job", job) + key + sections);
}

}  // namespace buna
