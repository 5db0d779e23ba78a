#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "base/random.h"
#include "io/line_reader.h"
#include "io/options.h"
#include "io/output.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

class StreamTest : public testing::Test {
 protected:
  void SetUp() override { std::signal(SIGPIPE, SIG_IGN); }

  std::string quoted(const std::string& name) { return shell_quote(dir.path(name)); }
  std::string read_back(std::string_view content) {
    return read_text(plain_path(dir.write("text", content)));
  }
  long file_count() { return std::distance(fs::directory_iterator(dir.path("")), {}); }

  TempDir dir;
};

TEST_F(StreamTest, ReadsFilesOffsetsAndCommands) {
  const std::string path = dir.write("a", "one\ntwo\n");
  EXPECT_EQ(read_text(extended_name(path)), "one\ntwo\n");
  EXPECT_EQ(read_text(extended_name(path + ":4")), "two\n");
  EXPECT_EQ(read_text(extended_name("tr a-z A-Z <" + quoted("a") + "|")), "ONE\nTWO\n");
  EXPECT_REFUSED(Input(extended_name(path + ":9")), "shorter than the offset 9");
  EXPECT_REFUSED(Input(extended_name(dir.path("none"))), "none: No such file");
  EXPECT_REFUSED(read_text(plain_path(dir.path(""))), "Is a directory");
}

TEST_F(StreamTest, RefusesMalformedNames) {
  EXPECT_REFUSED(Input(extended_name(" a")), "white space");
  EXPECT_REFUSED(Input(extended_name("| cat")), "misplaced");
  EXPECT_REFUSED(Input(extended_name("ark,t:a")), "names a table");
  EXPECT_REFUSED(Output(extended_name("cat |")), "misplaced");
  EXPECT_REFUSED(Output(extended_name(dir.path("a:12"))), "offset");
}

TEST_F(StreamTest, TakesPlainPathsLiterally) {
  for (const char* name : {"echo x |", " spaces ", "a:12", "$HOME;'"}) {
    write_file(plain_path(dir.path(name)), "text\n");
    EXPECT_EQ(dir.read(name), "text\n");
    EXPECT_EQ(read_text(plain_path(dir.path(name))), "text\n");
  }
}

TEST_F(StreamTest, ReportsFailedCommands) {
  EXPECT_REFUSED(read_text(extended_name("echo a; exit 3 |")), "exit status 3");
  EXPECT_REFUSED(read_text(extended_name("kill -9 $$ |")), "signal 9");
  EXPECT_REFUSED(Input(extended_name("echo a; exit 3 |")).close(), "exit status 3");
  EXPECT_REFUSED(write_file(extended_name("| cat >/dev/null; exit 4"), "a"), "exit status 4");
  EXPECT_REFUSED(write_file(extended_name("| true"), std::string(1 << 20, 'a')), "Broken pipe");
}

TEST_F(StreamTest, MayLeaveACommandsOutputUnread) {
  for (const char* name : {"yes |", "exec yes |", "yes | cat |"}) {
    Input input(extended_name(name));
    EXPECT_EQ(input.peek(), 'y');
    EXPECT_NO_THROW(input.close());
  }
}

TEST_F(StreamTest, ReplacesAFileOnlyOnClose) {
  const std::string path = dir.write("a", "old");
  chmod(path.c_str(), 0640);
  Output(plain_path(path)).write(std::string(1 << 20, 'x'));
  EXPECT_EQ(dir.read("a"), "old");
  write_file(plain_path(path), "new", Durability::kOnDisk);
  EXPECT_EQ(dir.read("a"), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms{0640});
  EXPECT_EQ(file_count(), 1);
  EXPECT_REFUSED(Output(plain_path(dir.path("none/a"))), "none/a: No such file");
}

TEST_F(StreamTest, WritesThroughLinksDevicesAndFifos) {
  fs::create_symlink("target", dir.path("link"));
  write_file(plain_path(dir.path("link")), "a");
  EXPECT_TRUE(fs::is_symlink(dir.path("link")));
  EXPECT_EQ(dir.read("target"), "a");

  const std::string fifo = dir.path("fifo");
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  std::thread writer([&] { write_file(plain_path(fifo), "b\n"); });
  EXPECT_EQ(read_text(plain_path(fifo)), "b\n");
  writer.join();
  ASSERT_TRUE(fs::is_fifo(fifo));

  EXPECT_REFUSED(write_file(plain_path("/dev/full"), "c"), "No space left");
}

TEST_F(StreamTest, ReadsLinesHoweverTheyAreSaved) {
  for (const char* saved :
       {"a b\n\nc\n", "a b\r\n\r\nc\r\n", "a b\r\rc\r", "a b\n\nc", "\357\273\277a b\n\nc\n"}) {
    EXPECT_EQ(read_back(saved), "a b\n\nc\n");
  }
  const std::string long_line(300'000, 'x');
  EXPECT_EQ(read_back("a\n" + long_line), "a\n" + long_line + "\n");
  EXPECT_EQ(read_back(""), "");
}

TEST_F(StreamTest, RefusesOtherEncodings) {
  EXPECT_REFUSED(read_back("fine\nsome caf\xe9 here\n"), "text:2: byte 9 (0xe9) is not UTF-8");
  EXPECT_REFUSED(read_back("caf\xc3"), "iconv");
  EXPECT_REFUSED(read_back("\377\376a\0\n\0"s), "text:1: this is UTF-16");
  EXPECT_REFUSED(read_back("a\0\n\0"s), "text:1: this is UTF-16");
  EXPECT_EQ(read_text(plain_path(dir.write("a", "\xe9")), Encoding::kAnyBytes), "\xe9\n");
}

TEST(FieldsTest, SplitsAtAsciiSpaceOnly) {
  std::vector<std::string_view> fields;
  split_fields(" voil\u00e0\ta\u00a0b  c\u3000d\r", &fields);
  EXPECT_THAT(fields, testing::ElementsAre("voil\u00e0", "a\u00a0b", "c\u3000d"));
}

TEST(FieldsTest, ParsesWholeNumbersOnly) {
  EXPECT_EQ(parse_number<int32_t>("-12"), -12);
  EXPECT_EQ(parse_number<int64_t>("+3000000000"), 3'000'000'000);
  EXPECT_EQ(parse_number<float>("1e-05"), 1e-5f);
  EXPECT_EQ(parse_number<float>("1e-60"), 0);
  for (const char* text : {"", "1.0", "1 ", "0x1", "+-1", "3000000000"}) {
    EXPECT_EQ(parse_number<int32_t>(text), std::nullopt) << text;
  }
  for (const char* text : {"1,5", "1e", "1e60"}) EXPECT_EQ(parse_number<float>(text), std::nullopt);
  EXPECT_EQ(parse_number<uint64_t>("-1"), std::nullopt);
}

TEST(InputTest, KnowsTheShareOfAFileThatItHasRead) {
  const TempDir dir;
  constexpr int kLines = 400'000;
  for (const char* name : {"plain", "packed.gz"}) {
    Output out(plain_path(dir.path(name)));
    for (int i = 0; i < kLines; ++i) out.print("{:016x}\n", mix(0, i));
    out.close();
    LineReader lines(plain_path(dir.path(name)));
    for (int i = 1; lines.next(); ++i) {
      if (i % (kLines / 4) == 0) {
        EXPECT_NEAR(lines.share_read().value_or(-1), 1.0 * i / kLines, 0.04);
      }
    }
  }
  LineReader piped(extended_name("echo a |"));
  EXPECT_TRUE(piped.next() && !piped.share_read());
}

}  // namespace
}  // namespace buna
