#include "io/checksum.h"

#include <zlib.h>

#include <algorithm>
#include <vector>

namespace buna {

uint32_t extend_crc(uint32_t crc, const void* bytes, size_t size) {
  return crc32_z(crc, static_cast<const Bytef*>(bytes), size);
}

uint32_t file_crc(const Descriptor& file, int64_t size) {
  constexpr int64_t kBlockSize = 1 << 16;
  std::vector<char> block(kBlockSize);
  uint32_t crc = 0;
  for (int64_t done = 0; done < size; done += kBlockSize) {
    const int64_t count = std::min(kBlockSize, size - done);
    file.read_at(done, block.data(), count);
    crc = extend_crc(crc, block.data(), count);
  }
  return crc;
}

}  // namespace buna
