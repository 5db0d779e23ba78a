#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/kaldi/table_writer.h"
#include "lat/utterance.h"

namespace buna {

// `format` and `name` are one of:
//   lattice  a wspecifier
//   text     a file, for the lines `key words...` of the best paths
//   nbest    as for open_utterances()
class UtteranceWriter {
 public:
  // `labels` must outlive this. Only the first `num_listed` of them may be written as numbers.
  UtteranceWriter(const std::string& format, const std::string& name, int nbest_size,
                  const WordTable& labels, int32_t num_listed);

  // The lattice is sorted, and its costs are folded. If it is empty, only text gets a line.
  void write(const Utterance& utterance, float acoustic_scale);
  void close();

 private:
  void write_words(const Utterance& utterance, const std::vector<int32_t>& words);
  void write_entry(const Utterance& utterance, const std::string& key, const Lattice& lattice);

  std::string format_;
  int nbest_size_;
  const WordTable& labels_;
  int32_t num_listed_;
  std::optional<TableWriter> table_;
  std::optional<Output> text_;
};

}  // namespace buna
