#include "io/utf8.h"

#include <utf8proc.h>

#include <cstdint>
#include <cstring>

namespace buna {

size_t valid_utf8_length(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  size_t at = 0;
  while (at < text.size()) {
    uint64_t eight = ~uint64_t{0};
    if (at + sizeof(eight) <= text.size()) std::memcpy(&eight, bytes + at, sizeof(eight));
    if ((eight & 0x8080808080808080) == 0) {
      at += sizeof(eight);
    } else if (bytes[at] < 0x80) {
      ++at;
    } else {
      utf8proc_int32_t character = 0;
      const utf8proc_ssize_t length = utf8proc_iterate(bytes + at, text.size() - at, &character);
      if (length < 0) break;
      at += length;
    }
  }
  return at;
}

}  // namespace buna
