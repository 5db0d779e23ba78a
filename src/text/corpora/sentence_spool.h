#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/files/file_descriptor.h"
#include "text/sentences.h"

namespace buna {

// Sentences kept in a nameless temporary file, and read back a block of whole sentences at a time.
class SentenceSpool {
 public:
  // A block ends with the sentence that brings it to `block_tokens`.
  SentenceSpool(const std::string& directory, int64_t block_tokens);

  void add(Span<const int32_t> sentence);
  int64_t added_sentences() const { return sentence_count() + pending_sentences_; }
  // Call after the last add().
  void finish();

  int64_t sentence_count() const { return starts_.back().sentence; }
  // The words, and one end for each sentence.
  int64_t token_count() const { return starts_.back().token; }
  int64_t block_count() const { return static_cast<int64_t>(starts_.size()) - 1; }
  int64_t first_sentence_of(int64_t block) const { return starts_[block].sentence; }
  int64_t block_of(int64_t sentence) const;
  // Depends on every sentence and on their order.
  uint64_t checksum() const { return checksum_; }

  // Overwrites `sentences`. Threads may call it at the same time.
  void read_block(int64_t block, Sentences* sentences) const;

 private:
  struct Position {
    int64_t token = 0, sentence = 0;
  };

  Descriptor file_;
  int64_t block_tokens_;
  std::vector<Position> starts_{Position{}};  // of every block, and of the one being filled
  std::vector<int32_t> pending_;
  int64_t pending_sentences_ = 0;
  uint64_t checksum_ = 0;
};

}  // namespace buna
