// CRC-32, as gzip and zlib.crc32() compute it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "io/files/file_descriptor.h"

namespace buna {

// The checksum of the bytes that gave `crc`, followed by these. That of no bytes is 0.
uint32_t extend_crc(uint32_t crc, const void* bytes, size_t size);

// Of the first `size` bytes of `file`.
uint32_t file_crc(const Descriptor& file, int64_t size);

}  // namespace buna
