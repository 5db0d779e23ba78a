#include <fcntl.h>
#include <sys/stat.h>

#include "io/files/file_descriptor.h"
#include "io/line_reader.h"
#include "io/options.h"
#include "io/output.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

struct Compressor {
  std::string program, extension;
};

class CompressionTest : public testing::TestWithParam<Compressor> {
 protected:
  CompressionTest() {
    for (int i = 0; i < 40'000; ++i) text += std::to_string(i * 7919 % 100'003) + "\n";
  }

  std::string pack(const std::string& plain) {
    write_file(extended_name("| " + GetParam().program + " >" + shell_quote(dir.path("packed"))),
               plain);
    return dir.read("packed");
  }
  std::string unpack(const std::string& bytes, const std::string& name = "unnamed") {
    return read_text(plain_path(dir.write(name, bytes)));
  }

  TempDir dir;
  std::string text;
};

TEST_P(CompressionTest, ReadsByContent) {
  const std::string bytes = pack(text);
  EXPECT_TRUE(unpack(bytes, "misnamed.gz") == text);
  EXPECT_TRUE(unpack(bytes + bytes) == text + text);
  EXPECT_TRUE(read_text(extended_name("cat " + shell_quote(dir.path("packed")) + "|")) == text);
  EXPECT_EQ(unpack(pack("")), "");
  EXPECT_EQ(unpack("BZh plain\n", "a" + GetParam().extension), "BZh plain\n");
  EXPECT_EQ(unpack("B"), "B\n");
}

TEST_P(CompressionTest, RefusesDamage) {
  std::string bytes = pack(text);
  for (const size_t kept : {size_t{0}, size_t{2}, size_t{20}, bytes.size() / 2, bytes.size() - 1}) {
    EXPECT_REFUSED(unpack(bytes.substr(0, kept), "a" + GetParam().extension), "cut short") << kept;
  }
  bytes[bytes.size() - 3] ^= 1;
  Input input(plain_path(dir.write("damaged", bytes)));
  EXPECT_EQ(input.peek(), '0');
  EXPECT_REFUSED(input.close(), "damaged");
}

TEST_P(CompressionTest, WritesByName) {
  const std::string path = dir.path("out" + GetParam().extension);
  for (const std::string& plain : {text, std::string()}) {
    write_file(plain_path(path), plain);
    EXPECT_TRUE(read_text(extended_name(GetParam().program + " -d <" + shell_quote(path) + "|")) ==
                plain);
  }
}

// The writer stays open, so a read that waited for more would never return.
TEST_P(CompressionTest, DoesNotWaitForALivePipe) {
  const std::string fifo = dir.path("fifo");
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  Descriptor writer(open(fifo.c_str(), O_RDWR | O_CLOEXEC), fifo);
  EXPECT_TRUE(is_live(plain_path(fifo)));
  const std::string block = std::string((1 << 16) - 1, 'x');  // with its '\n', fills a buffer
  for (const bool compressed : {false, true}) {
    LineReader lines(plain_path(fifo));
    EXPECT_FALSE(lines.ready());
    writer.write(compressed ? pack("B\nhalf") : "B\nhalf");
    EXPECT_TRUE(lines.ready());
    ASSERT_TRUE(lines.next());
    EXPECT_EQ(lines.line(), "B");
    EXPECT_FALSE(lines.ready());
    if (compressed) {
      const std::string bytes = pack(block + "\n");
      writer.write(bytes.substr(0, bytes.size() - (GetParam().program == "gzip" ? 8 : 0)));
      ASSERT_TRUE(lines.next());
      EXPECT_TRUE(lines.line() == "half" + block);
      EXPECT_FALSE(lines.ready());
    }
    lines.input().close();
  }
  EXPECT_FALSE(is_live(plain_path(dir.path("packed"))));
}

INSTANTIATE_TEST_SUITE_P(, CompressionTest,
                         testing::Values(Compressor{"gzip", ".gz"}, Compressor{"bzip2", ".bz2"},
                                         Compressor{"xz", ".xz"}, Compressor{"zstd", ".zst"}),
                         [](const auto& info) { return info.param.program; });

}  // namespace
}  // namespace buna
