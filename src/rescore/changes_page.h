// The page of rnnlm-rescore --report.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "io/html_page.h"
#include "lat/errors/transcripts.h"

namespace buna {

// An utterance's text as the recogniser chose it, and as rescoring did.
struct Change {
  std::string key, before, after;
};

// Counts all changes, and keeps only those that it will show.
class ChangesPage {
 public:
  explicit ChangesPage(const Comparison& comparison) : comparison_(comparison) {}

  // `reference` may be null.
  void add(const Change& change, const std::string* reference);
  // `figures` go on top, before the counts of changes.
  std::string html(const std::string& title, Facts figures, const Facts& job) const;

 private:
  struct Group {
    const char *title, *note;
    int64_t count = 0;
    // By the errors that they gained or lost, negated, and then in the input's order.
    std::map<std::pair<int64_t, int64_t>, std::string> shown = {};
  };

  Comparison comparison_;
  Group fixed_{"Fixed", "These have fewer errors than before; the largest gains come first."};
  Group broken_{"Broken", "These have more errors than before; the largest losses come first."};
  Group others_{"Changed", "These have as many errors as before, or no reference."};
};

}  // namespace buna
