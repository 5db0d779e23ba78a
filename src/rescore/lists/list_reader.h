// N-best lists as recognisers write them. docs/lists.md describes the formats.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/line_reader.h"
#include "rescore/lists/hypothesis_list.h"
#include "text/words/word_table.h"

namespace buna {

class ListReader {
 public:
  virtual ~ListReader() = default;

  // Nothing at the end. An utterance that has come before is an Error.
  virtual std::optional<HypothesisList> next() = 0;
  // Of the input, if that can be known.
  virtual std::optional<double> share_read() const = 0;
  // Whether the input is a pipe, whose writer may be waiting for each answer.
  virtual bool is_live() const { return false; }
  // Whether next() would go on without waiting for that writer.
  virtual bool ready() { return true; }
  // False once it is known that only the order counts.
  virtual bool has_scores() const { return true; }
  // True once a header has called the scores costs.
  virtual bool names_costs() const { return false; }

 protected:
  // Notes that the utterance `key` begins at the current line.
  void begin_utterance(std::string_view key, const LineReader& lines);

 private:
  WordTable keys_;
};

std::unique_ptr<ListReader> open_tsv_lists(const std::string& path);
// With `serves`, each line is a request of its own: an id may come again, and a bad line gives a
// list with an error.
std::unique_ptr<ListReader> open_jsonl_lists(const std::string& path, bool serves = false);
std::unique_ptr<ListReader> open_espnet_lists(const std::string& directory);

// One line of jsonl. `has_scores` must agree with it, or is set by it.
HypothesisList parse_json_list(std::string_view line, std::optional<bool>* has_scores);

// What stands for the score of a hypothesis that has only a position, from 0.
double score_of_position(size_t position);

}  // namespace buna
