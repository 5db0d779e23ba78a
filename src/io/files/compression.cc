// Boost's streams wait until their buffers are full, so its codecs are driven directly.
#include "io/files/compression.h"

#include <zstd.h>

#include <algorithm>
#include <boost/iostreams/filter/bzip2.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filter/zlib.hpp>
#include <boost/iostreams/filter/zstd.hpp>
#include <utility>
#include <vector>

#include "base/error.h"
#include "io/fields.h"

namespace buna {
namespace {

namespace streams = boost::iostreams;
using namespace std::string_view_literals;

constexpr size_t kCodecBlock = 1 << 16;

class Codec {
 public:
  virtual ~Codec() = default;

  // Consumes some of `in` and writes from `*out` on. `last` says that no input follows. Returns
  // whether the stream is then complete.
  virtual bool step(std::string_view* in, char** out, char* out_end, bool last) = 0;
};

template <typename Filter>
class BoostCodec : public Codec {
 public:
  template <typename... Args>
  explicit BoostCodec(const Args&... args) : filter_(args...) {}

  bool step(std::string_view* in, char** out, char* out_end, bool last) override {
    const char* next = in->data();
    const bool more = filter_.filter().filter(next, in->data() + in->size(), *out, out_end, last);
    in->remove_prefix(next - in->data());
    return !more;
  }

 protected:
  void restart() { filter_.filter().close(); }

 private:
  Filter filter_;
};

streams::zlib_params gzip_framing() {
  streams::zlib_params params;
  params.window_bits += 16;  // zlib then sees to the header and the checksum
  return params;
}

struct GzipEncoder : BoostCodec<streams::zlib_compressor> {
  GzipEncoder() : BoostCodec(gzip_framing()) {}
};

// Goes on after a member's end, since files get joined with cat.
class GzipDecoder : public BoostCodec<streams::zlib_decompressor> {
 public:
  GzipDecoder() : BoostCodec(gzip_framing()) {}

  bool step(std::string_view* in, char** out, char* out_end, bool last) override {
    if (between_members_) {
      in->remove_prefix(std::min(in->find_first_not_of('\0'), in->size()));  // a tape's padding
      if (in->empty()) return true;
      restart();
    }
    try {
      between_members_ = BoostCodec::step(in, out, out_end, last);
    } catch (const streams::zlib_error& error) {
      if (error.error() != streams::zlib::buf_error) throw;  // which only asks for more input
    }
    return between_members_;
  }

 private:
  bool between_members_ = false;
};

// Boost's does not tell whether the input ended with a frame.
class ZstdDecoder : public Codec {
 public:
  bool step(std::string_view* in, char** out, char* out_end, bool /*last*/) override {
    ZSTD_inBuffer from{in->data(), in->size(), 0};
    ZSTD_outBuffer to{*out, static_cast<size_t>(out_end - *out), 0};
    const size_t wanted = ZSTD_decompressStream(stream_.get(), &to, &from);
    if (ZSTD_isError(wanted)) throw std::ios_base::failure(ZSTD_getErrorName(wanted));
    in->remove_prefix(from.pos);
    *out += to.pos;
    if (from.pos > 0 || to.pos > 0) between_frames_ = wanted == 0;
    return between_frames_;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> stream_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool between_frames_ = false;
};

template <typename T>
std::unique_ptr<Codec> make_codec() {
  return std::make_unique<T>();
}

struct Compression {
  std::string_view extension;
  std::string_view magic;  // `?` is any byte
  std::unique_ptr<Codec> (*decoder)();
  std::unique_ptr<Codec> (*encoder)();
};

using Bzip2Decoder = BoostCodec<streams::bzip2_decompressor>;
using Bzip2Encoder = BoostCodec<streams::bzip2_compressor>;
using ZstdEncoder = BoostCodec<streams::zstd_compressor>;

constexpr Compression kCompressions[] = {
    {".gz", "\x1f\x8b\x08", make_codec<GzipDecoder>, make_codec<GzipEncoder>},
    {".bz2", "BZh?1AY&SY", make_codec<Bzip2Decoder>, make_codec<Bzip2Encoder>},
    {".bz2", "BZh?\x17rE8P\x90", make_codec<Bzip2Decoder>, make_codec<Bzip2Encoder>},  // empty
    {".xz", "\3757zXZ\0"sv, make_codec<BoostCodec<streams::lzma_decompressor>>,
     make_codec<BoostCodec<streams::lzma_compressor>>},
    {".zst", "\x28\xb5\x2f\xfd", make_codec<ZstdDecoder>, make_codec<ZstdEncoder>},
    {".zst", "P*M\x18", make_codec<ZstdDecoder>, make_codec<ZstdEncoder>},  // from pzstd
};

const Compression* compression_named_by(std::string_view path) {
  for (const Compression& compression : kCompressions) {
    if (ends_with(path, compression.extension)) return &compression;
  }
  return nullptr;
}

// The first whose magic number agrees with `start` as far as both go.
const Compression* compression_starting(std::string_view start) {
  for (const Compression& compression : kCompressions) {
    const std::string_view magic = compression.magic.substr(0, start.size());
    const auto agree = [](char wanted, char found) { return wanted == '?' || wanted == found; };
    if (std::equal(magic.begin(), magic.end(), start.begin(), agree)) return &compression;
  }
  return nullptr;
}

class DecompressingSource : public Source {
 public:
  DecompressingSource(std::unique_ptr<Source> source, std::string name)
      : source_(std::move(source)), name_(std::move(name)) {
    if (source_->remaining()) identify(/*wait=*/true);
  }

  size_t read_some(char* data, size_t size) override {
    prepare(/*wait=*/true);
    if (!codec_ && prepared_.empty() && !ended_) return source_->read_some(data, size);
    const size_t count = prepared_.copy(data, size);
    prepared_.remove_prefix(count);
    return count;
  }

  bool ready() override {
    return prepare(/*wait=*/false) && (codec_ || ended_ || !prepared_.empty() || source_->ready());
  }

  std::optional<double> share_read() const override { return source_->share_read(); }

  std::optional<int64_t> remaining() const override {
    const std::optional<int64_t> unread = source_->remaining();
    if (codec_ || !unread) return std::nullopt;
    return *unread + static_cast<int64_t>(prepared_.size());
  }

  void close() override {
    while (codec_ && !ended_ && prepare(/*wait=*/false)) prepared_ = {};
    source_->close();
  }

 private:
  // These two return false if they would have to wait, and may not.
  bool identify(bool wait) {
    constexpr size_t kFirstRead = 4096;
    const Compression* found = compression_starting(raw_);
    while (found && raw_.size() < found->magic.size() && !source_ended_) {
      if (!wait && !source_->ready()) return false;
      char start[kFirstRead];
      const size_t count = source_->read_some(start, sizeof(start));
      source_ended_ = count == 0;
      found = compression_starting(raw_.append(start, count));
    }
    identified_ = true;
    if (found && !source_ended_) {
      codec_ = found->decoder();
      undecoded_ = raw_;
      decoded_.resize(kCodecBlock);
    } else {
      if (found && compression_named_by(name_)) refuse();
      prepared_ = raw_;
      ended_ = source_ended_;
    }
    return true;
  }

  bool prepare(bool wait) {
    if (!identified_ && !identify(wait)) return false;
    while (codec_ && prepared_.empty() && !ended_) {
      if (undecoded_.empty() && !codec_has_more_ && !source_ended_) {
        if (!wait && !source_->ready()) return false;
        raw_.resize(kCodecBlock);
        undecoded_ = {raw_.data(), source_->read_some(raw_.data(), raw_.size())};
        source_ended_ = undecoded_.empty();
      }
      decode();
    }
    return true;
  }

  void decode() {
    char* out = decoded_.data();
    try {
      ended_ = codec_->step(&undecoded_, &out, out + kCodecBlock, source_ended_) && source_ended_;
    } catch (const std::ios_base::failure&) {
      refuse();  // Boost's messages say no more than ours
    }
    prepared_ = {decoded_.data(), static_cast<size_t>(out - decoded_.data())};
    codec_has_more_ = prepared_.size() == kCodecBlock;
    if (source_ended_ && !ended_ && prepared_.empty()) refuse();
  }

  [[noreturn]] void refuse() const {
    fail("cannot decompress {}: it is cut short or damaged", name_);
  }

  std::unique_ptr<Source> source_;
  std::string name_;
  std::unique_ptr<Codec> codec_;  // none for plain bytes
  std::string raw_;
  std::vector<char> decoded_;
  std::string_view undecoded_, prepared_;
  bool identified_ = false, source_ended_ = false, codec_has_more_ = false, ended_ = false;
};

class CompressingSink : public Sink {
 public:
  CompressingSink(std::unique_ptr<Sink> sink, std::unique_ptr<Codec> codec)
      : sink_(std::move(sink)), codec_(std::move(codec)), encoded_(kCodecBlock) {}

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      std::string_view block = bytes.substr(0, kCodecBlock);  // the codecs count in 32 bits
      bytes.remove_prefix(block.size());
      while (!block.empty()) encode(&block, /*last=*/false);
    }
  }

  void close() override {
    for (std::string_view nothing; !encode(&nothing, /*last=*/true);) {
    }
    sink_->close();
  }

 private:
  bool encode(std::string_view* bytes, bool last) {
    char* out = encoded_.data();
    const bool complete = codec_->step(bytes, &out, out + kCodecBlock, last);
    sink_->write({encoded_.data(), static_cast<size_t>(out - encoded_.data())});
    return complete;
  }

  std::unique_ptr<Sink> sink_;
  std::unique_ptr<Codec> codec_;
  std::vector<char> encoded_;
};

}  // namespace

std::string_view without_compression_extension(std::string_view path) {
  if (const Compression* named = compression_named_by(path)) {
    path.remove_suffix(named->extension.size());
  }
  return path;
}

std::unique_ptr<Source> decompressing(std::unique_ptr<Source> source, std::string name) {
  return std::make_unique<DecompressingSource>(std::move(source), std::move(name));
}

std::unique_ptr<Sink> compressing(std::unique_ptr<Sink> sink, std::string_view path) {
  const Compression* named = compression_named_by(path);
  if (!named) return sink;
  return std::make_unique<CompressingSink>(std::move(sink), named->encoder());
}

}  // namespace buna
