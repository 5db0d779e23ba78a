#include "lat/errors/error_report.h"

#include <utf8proc.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "io/fields.h"
#include "io/option_checks.h"
#include "io/options.h"
#include "lat/errors/alignment.h"
#include "lat/errors/bootstrap.h"
#include "text/unicode.h"

namespace buna {
namespace {

// A unit of the reference and one of the hypothesis. Either may be kNoWord.
using UnitPair = std::pair<int32_t, int32_t>;

struct SystemErrors {
  ErrorCounts total;
  std::vector<ErrorCounts> by_utterance;
  std::map<UnitPair, int64_t> confusions;
  std::string alignments;
};

void require_keys(const Transcripts& of, const Transcripts& in) {
  std::vector<std::string_view> missing;
  for (int32_t i = 0; i < of.size(); ++i) {
    if (!in.find(of.key(i))) missing.push_back(of.key(i));
  }
  if (missing.empty()) return;
  fail("{} lacks {} of the {} keys of {}, first {}", in.name(), missing.size(), of.size(),
       of.name(), in_quotes(missing[0]));
}

std::vector<UnitPair> paired(Span<const Edit> edits, const int32_t* said, const int32_t* heard) {
  std::vector<UnitPair> pairs;
  for (const Edit edit : edits) {
    pairs.emplace_back(edit == Edit::kInsertion ? kNoWord : *said++,
                       edit == Edit::kDeletion ? kNoWord : *heard++);
  }
  return pairs;
}

std::string_view shown(int32_t unit, const WordTable& units) {
  return unit == kNoWord ? "***" : units[unit];
}

size_t columns_of(std::string_view text) {
  size_t columns = 0;
  while (!text.empty()) {
    columns += utf8proc_charwidth(static_cast<utf8proc_int32_t>(take_character(&text)));
  }
  return columns;
}

std::string aligned_text(std::string_view key, Span<const UnitPair> pairs, const WordTable& units) {
  std::string rows[] = {"REF", "HYP", "   "};
  for (const auto& [said, heard] : pairs) {
    const std::string_view cells[] = {shown(said, units), shown(heard, units),
                                      said == heard      ? ""
                                      : said == kNoWord  ? "I"
                                      : heard == kNoWord ? "D"
                                                         : "S"};
    const size_t width = std::max({columns_of(cells[0]), columns_of(cells[1]), size_t{1}});
    for (int row = 0; row < 3; ++row) {
      rows[row].append(" ").append(cells[row]).append(width - columns_of(cells[row]), ' ');
    }
  }
  std::string text = fmt::format("\n{}\n", key);
  for (const std::string& row : rows) text.append(row, 0, row.find_last_not_of(' ') + 1) += '\n';
  return text;
}

SystemErrors compare(const ErrorReport& report, const Transcripts& reference,
                     const Transcripts& system, WordTable* units) {
  require_keys(reference, system);
  require_keys(system, reference);
  SystemErrors errors;
  for (int32_t i = 0; i < reference.size(); ++i) {
    const std::string_view key = reference.key(i);
    const std::vector<int32_t> said = report.comparison.units_of(reference.text(i), units);
    const std::vector<int32_t> heard = report.comparison.units_of(*system.find(key), units);
    const std::vector<Edit> edits = align(said, heard);
    errors.total += errors.by_utterance.emplace_back(count_edits(edits));
    if (said == heard) continue;
    const std::vector<UnitPair> pairs = paired(edits, said.data(), heard.data());
    for (const UnitPair& pair : pairs) {
      if (pair.first != pair.second) ++errors.confusions[pair];
    }
    if (report.alignments) errors.alignments += aligned_text(key, pairs, *units);
  }
  if (errors.total.words == 0) fail("{} has no words, so there is no error rate", reference.name());
  return errors;
}

void write_rates(const SystemErrors& errors, Output& out) {
  const auto& all = errors.by_utterance;
  const int64_t wrong = std::count_if(all.begin(), all.end(),
                                      [](const ErrorCounts& one) { return one.errors() > 0; });
  out.print("{}\n%SER {:.2f} [ {} / {} ]\n", errors.total.summary(),
            100.0 * static_cast<double>(wrong) / static_cast<double>(all.size()), wrong,
            all.size());
}

void write_confusions(const SystemErrors& errors, size_t most, const WordTable& units,
                      Output& out) {
  std::vector<std::tuple<int64_t, std::string_view, std::string_view>> ranked;
  ranked.reserve(errors.confusions.size());
  for (const auto& [pair, count] : errors.confusions) {
    ranked.emplace_back(-count, shown(pair.first, units), shown(pair.second, units));
  }
  std::sort(ranked.begin(), ranked.end());
  ranked.resize(std::min(most, ranked.size()));
  for (const auto& [count, said, heard] : ranked) out.print("{:7} {} -> {}\n", -count, said, heard);
}

void write_difference(const std::vector<Transcripts>& systems, const SystemErrors& first,
                      const SystemErrors& second, Output& out) {
  const Difference difference = paired_bootstrap(first.by_utterance, second.by_utterance);
  out.print("Difference {:+.2f} points, 95% interval {:+.2f} to {:+.2f}, p = {:.4f}\n",
            difference.points, difference.low, difference.high, difference.p_value);
  if (difference.is_real()) {
    out.print("The difference is real: {} is better\n", systems[difference.points < 0].name());
  } else {
    out.write("The difference may be chance\n");
  }
}

}  // namespace

void ErrorReport::add_to(Options& options) {
  comparison.add_to(options);
  options.add("alignments", &alignments, "Show each utterance that has errors, word over word");
  options.add("confusions", &confusions, "How many of the commonest errors to list");
}

void ErrorReport::write(const Transcripts& reference, const std::vector<Transcripts>& systems,
                        Output& out) const {
  require_at_least("confusions", confusions, 0);
  WordTable units;
  std::vector<SystemErrors> errors;
  errors.reserve(systems.size());
  for (const Transcripts& system : systems) {
    errors.push_back(compare(*this, reference, system, &units));
  }
  for (const SystemErrors& one : errors) write_rates(one, out);
  if (errors.size() == 2) write_difference(systems, errors[0], errors[1], out);
  for (size_t i = 0; i < errors.size(); ++i) {
    if (errors[i].confusions.empty() || (confusions == 0 && !alignments)) continue;
    out.print("\nErrors of {}, reference first:\n", systems[i].name());
    write_confusions(errors[i], confusions, units, out);
    out.write(errors[i].alignments);
  }
}

}  // namespace buna
