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

constexpr int kCompressedBlock = 1 << 16;

// A Source as Boost.Iostreams wants it.
struct Device : streams::source {
  explicit Device(Source* source) : source(source) {}

  std::streamsize read(char* data, std::streamsize size) {
    const size_t count = source->read_some(data, size);
    return count == 0 ? -1 : static_cast<std::streamsize>(count);
  }

  Source* source;
};

// The other filters throw when their input stops midway.
template <typename Filter>
bool ended_properly(Filter& /*filter*/) {
  return true;
}

// This one does not, but only between frames can it decode another: here, one that holds "x".
bool ended_properly(streams::zstd_decompressor& filter) {
  constexpr std::string_view kFrame("\x28\xb5\x2f\xfd\x20\x01\x09\x00\x00x", 10);
  const char* in = kFrame.data();
  char decoded[2] = {};
  char* out = decoded;
  filter.filter().filter(in, in + kFrame.size(), out, std::end(decoded), /*flush=*/false);
  return out == decoded + 1 && decoded[0] == 'x';
}

template <typename Filter>
class Decompressor : public Source {
 public:
  Decompressor(std::unique_ptr<Source> source, std::string path)
      : source_(std::move(source)), path_(std::move(path)) {
    stream_.push(boost::ref(filter_), kCompressedBlock);
    stream_.push(Device(source_.get()), kCompressedBlock);
  }

  size_t read_some(char* data, size_t size) override {
    try {
      const size_t count = stream_.sgetn(data, static_cast<std::streamsize>(size));
      if (count > 0 || ended_properly(filter_)) return count;
    } catch (const std::ios_base::failure&) {
      // Boost's messages say no more than the one below.
    }
    fail("cannot decompress {}: it is cut short, damaged, or not what its extension says", path_);
  }

 private:
  std::unique_ptr<Source> source_;
  std::string path_;
  Filter filter_;
  streams::filtering_istreambuf stream_;
};

template <typename Filter>
std::unique_ptr<Source> wrap(std::unique_ptr<Source>& source, const std::string& path) {
  return std::make_unique<Decompressor<Filter>>(std::move(source), path);
}

}  // namespace

std::unique_ptr<Source> decompress_by_extension(std::unique_ptr<Source> source,
                                                const std::string& path) {
  if (ends_with(path, ".gz")) return wrap<streams::gzip_decompressor>(source, path);
  if (ends_with(path, ".bz2")) return wrap<streams::bzip2_decompressor>(source, path);
  if (ends_with(path, ".xz")) return wrap<streams::lzma_decompressor>(source, path);
  if (ends_with(path, ".zst")) return wrap<streams::zstd_decompressor>(source, path);
  return source;
}

}  // namespace buna
