#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "base/span.h"
#include "rnnlm/examples/example.h"
#include "rnnlm/examples/example_options.h"

namespace buna {

// Splits sentences into pieces, shuffles those in a buffer, and packs them into the chunks of
// unsampled examples. Every word and sentence end is a weighted target exactly once. It makes the
// same choices as Kaldi, so the examples are the same to the byte.
class ChunkPacker {
 public:
  // The options must have passed their check().
  explicit ChunkPacker(const ExampleOptions& options);
  ChunkPacker(const ChunkPacker&) = delete;
  ChunkPacker& operator=(const ChunkPacker&) = delete;

  // `words` has no start or end symbol.
  void add_sentence(Span<const int32_t> words, float weight);
  // Whether it is time to pack rather than add.
  bool full() const { return buffer_.size() > static_cast<size_t>(options_.chunk_buffer_size); }
  bool empty() const { return buffer_.empty(); }
  // Overwrites `example` with pieces taken from the buffer.
  void pack(Example* example);

 private:
  struct Piece {
    // The sentence's targets up to the piece's end, but no more than fit in a chunk.
    std::vector<int32_t> targets;
    bool from_sentence_start;  // whether those are all of them
    int scored;                // the last ones, which have the weight
    int length;                // the last ones, which go in the chunk: those and their context
    float weight;
  };
  struct OpenChunk {
    int index;
    int room;
  };

  void add_piece(Span<const int32_t> words, size_t end, int scored, float weight);
  void choose_pieces();
  bool place(Piece& piece);
  void extend_context(std::vector<Piece>& chunk) const;
  void lay_out(int chunk, Example* example) const;
  size_t random_below(size_t n);

  ExampleOptions options_;
  std::vector<Piece> buffer_;
  std::vector<std::vector<Piece>> chunks_;
  std::vector<OpenChunk> open_chunks_;  // neither empty nor full
  int empty_chunks_ = 0;                // the lowest-numbered ones

  // A private copy of the generator behind the C library's rand().
  random_data random_{};
  alignas(int32_t) std::array<char, 128> random_state_{};
};

}  // namespace buna
