#include <boost/iostreams/filter/bzip2.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filter/zstd.hpp>
#include <boost/iostreams/filtering_streambuf.hpp>
#include <utility>

#include "base/error.h"
#include "io/fields.h"
#include "io/source.h"

namespace buna {
namespace {

namespace streams = boost::iostreams;

constexpr int kBufferSize = 1 << 16;

// A Source as Boost.Iostreams wants it.
struct Device : streams::source {
  explicit Device(Source* source) : source(source) {}

  std::streamsize read(char* data, std::streamsize size) {
    const size_t count = source->read_some(data, size);
    return count == 0 ? -1 : static_cast<std::streamsize>(count);
  }

  Source* source;
};

class Decompressor : public Source {
 public:
  template <typename Filter>
  Decompressor(const Filter& filter, std::unique_ptr<Source> source, std::string path)
      : source_(std::move(source)), path_(std::move(path)) {
    stream_.push(filter, kBufferSize);
    stream_.push(Device(source_.get()), kBufferSize);
  }

  size_t read_some(char* data, size_t size) override {
    try {
      return stream_.sgetn(data, static_cast<std::streamsize>(size));
    } catch (const std::ios_base::failure&) {
      fail("cannot decompress {}: it is cut short, damaged, or not what its extension says", path_);
    }
  }

 private:
  std::unique_ptr<Source> source_;
  std::string path_;
  streams::filtering_istreambuf stream_;
};

}  // namespace

std::unique_ptr<Source> decompress_by_extension(std::unique_ptr<Source> source,
                                                const std::string& path) {
  const auto wrap = [&](const auto& filter) {
    return std::make_unique<Decompressor>(filter, std::move(source), path);
  };
  if (ends_with(path, ".gz")) return wrap(streams::gzip_decompressor());
  if (ends_with(path, ".bz2")) return wrap(streams::bzip2_decompressor());
  if (ends_with(path, ".xz")) return wrap(streams::lzma_decompressor());
  if (ends_with(path, ".zst")) return wrap(streams::zstd_decompressor());
  return source;
}

}  // namespace buna
