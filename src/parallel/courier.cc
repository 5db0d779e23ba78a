#include "parallel/courier.h"

namespace buna {

// Calls carry(a piece on the device, its room on the host, that room's size in bytes).
template <typename Carry>
void Courier::for_pieces(const std::vector<View>& matrices, const Carry& carry) {
  for (const View& matrix : matrices) {
    for_row_blocks(matrix, [&](int first, int rows) {
      const View piece = matrix.row_range(first, rows);
      const auto size = static_cast<size_t>(piece.size());
      if (buffer_.size() < size) buffer_.resize(size);
      carry(piece, View{buffer_.data(), rows, piece.cols, piece.cols}, size * sizeof(float));
    });
  }
}

void Courier::send(int to, const std::vector<View>& matrices) {
  for_pieces(matrices, [&](View piece, View host, size_t bytes) {
    device_.download(host, piece);
    ranks_.send(to, host.data, bytes);
  });
}

void Courier::receive(int from, const std::vector<View>& matrices) {
  for_pieces(matrices, [&](View piece, View host, size_t bytes) {
    ranks_.receive(from, host.data, bytes);
    device_.upload(piece, host);
  });
}

void Courier::broadcast(const std::vector<View>& matrices) {
  for_pieces(matrices, [&](View piece, View host, size_t bytes) {
    if (ranks_.leads()) device_.download(host, piece);
    ranks_.broadcast(host.data, bytes);
    if (!ranks_.leads()) device_.upload(piece, host);
  });
}

}  // namespace buna
