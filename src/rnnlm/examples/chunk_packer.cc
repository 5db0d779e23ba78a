#include "rnnlm/examples/chunk_packer.h"

#include <algorithm>
#include <utility>

namespace buna {
namespace {

constexpr int kMaxMisfitsInARow = 5;

template <typename T>
void remove_unordered(std::vector<T>& items, T& item) {
  std::swap(item, items.back());
  items.pop_back();
}

}  // namespace

ChunkPacker::ChunkPacker(const ExampleOptions& options)
    : options_(options), chunks_(options.num_chunks) {
  // The C library takes seed 0, our default, for 1. So 1 is moved out of the way.
  const unsigned seed = options.seed == 1 ? 1U << 31 : options.seed;
  initstate_r(seed, random_state_.data(), random_state_.size(), &random_);
}

size_t ChunkPacker::random_below(size_t n) {
  int32_t value = 0;
  if (n > 1) random_r(&random_, &value);
  return value % n;
}

void ChunkPacker::add_sentence(Span<const int32_t> words, float weight) {
  const size_t targets = words.size() + 1;
  if (targets <= static_cast<size_t>(options_.chunk_length)) {
    add_piece(words, targets, static_cast<int>(targets), weight);
    return;
  }
  // Each piece fills a chunk, but for a shorter one at a random place. The first has no context,
  // and so scores that many more words.
  const int context = options_.min_split_context;
  const int stride = options_.chunk_length - context;
  const size_t whole_pieces = (targets - context) / stride;
  const int remainder = static_cast<int>((targets - context) % stride);
  const size_t short_piece = remainder != 0 ? random_below(whole_pieces) : whole_pieces;
  for (size_t piece = 0, end = 0; end < targets; ++piece) {
    const int scored = (piece == short_piece ? remainder : stride) + (piece == 0 ? context : 0);
    end += scored;
    add_piece(words, end, scored, weight);
  }
}

void ChunkPacker::add_piece(Span<const int32_t> words, size_t end, int scored, float weight) {
  const size_t begin = end - std::min<size_t>(end, options_.chunk_length);
  std::vector<int32_t> targets(end - begin, options_.eos_symbol);
  std::copy(words.begin() + begin, words.begin() + std::min(end, words.size()), targets.begin());
  const int length = static_cast<int>(std::min<size_t>(end, scored + options_.min_split_context));
  buffer_.push_back({std::move(targets), begin == 0, scored, length, weight});
}

void ChunkPacker::pack(Example* example) {
  example->vocab_size = options_.vocab_size;
  example->num_chunks = options_.num_chunks;
  example->chunk_length = options_.chunk_length;
  example->sample_group_size = 1;
  example->num_samples = options_.num_samples;
  const size_t positions = static_cast<size_t>(options_.num_chunks) * options_.chunk_length;
  example->input_words.assign(positions, options_.bos_symbol);
  example->output_words.assign(positions, options_.eos_symbol);
  example->output_weights.assign(positions, 0);
  example->sampled_words.clear();
  example->sample_inv_probs.clear();

  choose_pieces();
  for (int chunk = 0; chunk < options_.num_chunks; ++chunk) {
    extend_context(chunks_[chunk]);
    lay_out(chunk, example);
    chunks_[chunk].clear();
  }
}

void ChunkPacker::choose_pieces() {
  open_chunks_.clear();
  empty_chunks_ = options_.num_chunks;
  for (int misfits = 0; misfits < kMaxMisfitsInARow && !buffer_.empty();) {
    Piece& piece = buffer_[random_below(buffer_.size())];
    if (place(piece)) {
      remove_unordered(buffer_, piece);
      misfits = 0;
    } else {
      ++misfits;
    }
  }
}

// Moves the piece to the open chunk that fits it best, else to an empty one.
bool ChunkPacker::place(Piece& piece) {
  OpenChunk chosen{empty_chunks_ - 1, options_.chunk_length};
  OpenChunk* best = nullptr;
  for (OpenChunk& open : open_chunks_) {
    if (open.room >= piece.length && open.room < chosen.room) {
      chosen = open;
      best = &open;
    }
  }
  if (best) {
    remove_unordered(open_chunks_, *best);
  } else if (empty_chunks_ > 0) {
    --empty_chunks_;
  } else {
    return false;
  }
  chosen.room -= piece.length;
  if (chosen.room > 0) open_chunks_.push_back(chosen);
  chunks_[chosen.index].push_back(std::move(piece));
  return true;
}

// Spends the chunk's spare room on more context, a word for each piece in turn.
void ChunkPacker::extend_context(std::vector<Piece>& chunk) const {
  int room = options_.chunk_length;
  for (const Piece& piece : chunk) room -= piece.length;
  for (int room_before = -1; room != room_before;) {
    room_before = room;
    for (Piece& piece : chunk) {
      if (room > 0 && piece.length < static_cast<int>(piece.targets.size())) {
        ++piece.length;
        --room;
      }
    }
  }
}

void ChunkPacker::lay_out(int chunk, Example* example) const {
  size_t position = chunk;
  for (const Piece& piece : chunks_[chunk]) {
    const int end = static_cast<int>(piece.targets.size());
    const int begin = end - piece.length;
    int32_t input =
        begin == 0 && piece.from_sentence_start ? options_.bos_symbol : options_.brk_symbol;
    for (int i = begin; i < end; ++i, position += options_.num_chunks) {
      example->input_words[position] = std::exchange(input, piece.targets[i]);
      example->output_words[position] = piece.targets[i];
      example->output_weights[position] = i >= end - piece.scored ? piece.weight : 0;
    }
  }
}

}  // namespace buna
