// gzip, bzip2, xz and zstd. An input's first bytes say which it is, and an output's name does.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/files/sink.h"
#include "io/files/source.h"

namespace buna {

// `path` without its .gz, .bz2, .xz or .zst, if it has one.
std::string_view without_compression_extension(std::string_view path);

// The bytes of `source`, decompressed if they are compressed. What has arrived is handed on at
// once; the checksum is verified at the end, or by close().
std::unique_ptr<Source> decompressing(std::unique_ptr<Source> source, std::string name);

// Wraps `sink` in the compressor that the extension of `path` calls for, if any.
std::unique_ptr<Sink> compressing(std::unique_ptr<Sink> sink, std::string_view path);

}  // namespace buna
