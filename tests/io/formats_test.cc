// Kaldi's objects and tables, and safetensors.
#include <numeric>

#include "io/kaldi/table_reader.h"
#include "io/kaldi/table_writer.h"
#include "io/options.h"
#include "io/safetensors.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

class KaldiObjectTest : public testing::Test {
 protected:
  template <typename Read>
  auto parse(const std::string& bytes, const Read& read, bool through_pipe = false) {
    const std::string path = dir.write("object", bytes);
    return read_kaldi_file(extended_name(through_pipe ? "cat " + shell_quote(path) + "|" : path),
                           read);
  }

  TempDir dir;
};

std::vector<float> read_floats(KaldiReader& reader) { return reader.read_vector(); }

TEST_F(KaldiObjectTest, WritesAndReadsEveryType) {
  const std::string text = "<A> 32 0.1 2 T [ 1 -2 ]\n [ 2.5 ]\n[ ]\n</A> ";
  const std::string binary =
      "\0B<A> \4 \0\0\0\4\xcd\xcc\xcc\x3d\10\0\0\0\0\0\0\0\x40T\4\2\0\0\0\1\0\0\0\xfe\xff\xff\xff"
      "FV \4\1\0\0\0\0\0\x20\x40\4\0\0\0\0</A> "s;
  for (const std::string& bytes : {text, binary}) {
    write_kaldi_file(plain_path(dir.path("a")), bytes == binary, [](KaldiWriter& writer) {
      writer.write_token("<A>");
      writer.write_int(32);
      writer.write_float(0.1f);
      writer.write_double(2);
      writer.write_bool(true);
      writer.write_ints(std::vector<int32_t>{1, -2});
      writer.write_vector(std::vector<float>{2.5});
      writer.write_ints({});
      writer.write_token("</A>");
    });
    EXPECT_EQ(dir.read("a"), bytes);
    parse(bytes, [](KaldiReader& reader) {
      EXPECT_EQ(reader.peek_token(), "<A>");
      EXPECT_FALSE(reader.accept("<A"));
      reader.expect("<A>");
      EXPECT_EQ(reader.read_int(), 32);
      EXPECT_FLOAT_EQ(reader.read_double(), 0.1f);
      EXPECT_EQ(reader.read_float(), 2);
      EXPECT_TRUE(reader.read_bool());
      EXPECT_THAT(reader.read_ints(), ElementsAre(1, -2));
      EXPECT_THAT(reader.read_vector(), ElementsAre(2.5));
      EXPECT_THAT(reader.read_ints(), ElementsAre());
      EXPECT_EQ(reader.read_token(), "</A>");
      EXPECT_EQ(reader.peek(), Input::kEnd);
    });
  }
}

TEST_F(KaldiObjectTest, NamesThePlaceOfAFault) {
  EXPECT_REFUSED(parse("[ 1 x2 ]", read_floats),
                 "object, byte 4: expected a number or ], found 'x2'");
  EXPECT_REFUSED(parse("[ 1 2", read_floats), "cut short");
  EXPECT_REFUSED(parse("", read_floats), "the input is empty");
  EXPECT_REFUSED(parse("\0BFV \4\xff\xff\xff\xff"s, read_floats), "expected a size, found -1");
}

TEST_F(KaldiObjectTest, DoesNotTrustASizeField) {
  for (const bool through_pipe : {false, true}) {
    std::vector<double> values;
    const auto read = [&](KaldiReader& reader) { reader.read_array(int64_t{1} << 40, &values); };
    EXPECT_REFUSED(parse("\0B"s + std::string(100, 'x'), read, through_pipe), "cut short");
    EXPECT_LE(values.capacity(), 1 << 18);
  }
}

TEST_F(KaldiObjectTest, ReadsALongArrayFromAPipeWithNoRoomToSpare) {
  std::vector<float> values(2'500'001);
  std::iota(values.begin(), values.end(), 0);
  write_kaldi_file(plain_path(dir.path("a")), true,
                   [&](KaldiWriter& writer) { writer.write_vector(values); });
  const std::vector<float> read = parse(dir.read("a"), read_floats, true);
  EXPECT_TRUE(read == values);
  EXPECT_EQ(read.capacity(), values.size());
}

class TableTest : public testing::Test {
 protected:
  static void write(const std::string& wspecifier) {
    TableWriter table(wspecifier);
    table.write("a", [](KaldiWriter& writer) { writer.write_int(1); });
    table.write("b", [](KaldiWriter& writer) { writer.write_int(2); });
    table.close();
  }
  static std::string read(const std::string& rspecifier) {
    TableReader<int> table(rspecifier, [](KaldiReader& in, int* value) { *value = in.read_int(); });
    std::string listing;
    while (const auto* entry = table.next()) listing += entry->key + std::to_string(entry->value);
    return listing;
  }

  TempDir dir;
  const std::string ark = dir.path("ark"), scp = dir.path("scp");
};

TEST_F(TableTest, WritesAndReadsArchivesAndScripts) {
  write("ark,scp,f:" + ark + "," + scp);
  EXPECT_EQ(dir.read("scp"), "a " + ark + ":2\nb " + ark + ":11\n");
  for (const std::string& name : {"ark:" + ark, "s,cs,bg,ark:" + ark, "scp,bg:" + scp}) {
    EXPECT_EQ(read(name), "a1b2");
  }
  write("t,ark:" + dir.path("text"));
  EXPECT_EQ(dir.read("text"), "a 1 b 2 ");
  EXPECT_EQ(read("ark:" + dir.write("both", dir.read("text") + dir.read("ark"))), "a1b2a1b2");
  EXPECT_EQ(read("ark:" + dir.write("saved", "\357\273\277a\t1\r\n\r\nb 2")), "a1b2");
  EXPECT_EQ(read("ark:true |"), "");
}

TEST_F(TableTest, WritesToTheFilesThatAScriptLists) {
  dir.write("scp", "b " + dir.path("b") + "\n");
  EXPECT_REFUSED(write("scp:" + scp), "no file for the key 'a'");
  write("scp,p,t:" + scp);
  EXPECT_EQ(dir.read("b"), "2 ");
}

TEST_F(TableTest, ForgivesDamageOnlyWhenAsked) {
  dir.write("ark", "a 1 b x c 3");
  EXPECT_REFUSED(read("ark:" + ark), "byte 6: expected an integer, found 'x' (in entry 'b')");
  EXPECT_REFUSED(read("ark,bg:" + ark), "entry 'b'");
  EXPECT_EQ(read("ark,p:" + ark), "a1");
  dir.write("scp", "a " + dir.path("none") + "\nb echo 2 |\n");
  EXPECT_REFUSED(read("scp:" + scp), "scp:1: cannot open");
  EXPECT_EQ(read("scp,p:" + scp), "b2");
  EXPECT_REFUSED(read("ark:" + dir.write("key", "a 1 b")), "after the key 'b'");
  EXPECT_REFUSED(read("ark:" + dir.write("object", "\0B\4\1\0\0\0"s)),
                 "is a binary file of Kaldi, not an archive");
}

TEST_F(TableTest, NeverForgivesAFailedCommand) {
  for (const std::string options : {"ark", "ark,p", "ark,bg", "scp,p"}) {
    EXPECT_REFUSED(read(options + ":echo a 1; exit 3 |"), "exit status 3") << options;
  }
}

TEST_F(TableTest, RefusesMalformedSpecifiers) {
  for (const char* text : {"file", "ark,scp:a", "ark,x:a", "ark:a ", "ark,f:a"}) {
    EXPECT_REFUSED(ReadSpecifier{text}, "does not name a table") << text;
  }
  for (const char* text : {"t:a", "scp,ark:a,b", "ark,scp:a", "ark,bg:a"}) {
    EXPECT_REFUSED(WriteSpecifier{text}, "does not name a table") << text;
  }
}

class SafetensorsTest : public testing::Test {
 protected:
  void SetUp() override {
    const std::vector<float> weights = {1, 2, 3};
    const int64_t step = int64_t{1} << 40;
    SafetensorsWriter writer;
    writer.set_metadata("note", "\"caf\u00e9\"");
    writer.add("a", {1, 3}, weights.data());
    writer.add("empty", {0, 2}, weights.data());
    writer.add("step", {}, &step);
    writer.add_deferred<double>("sum", {1}, [](double* room) { *room = 0.1; });
    writer.write(dir.path("a"));
  }

  void open_with(const std::string& header, size_t data_size) {
    const uint64_t size = header.size();
    const SafetensorsReader reader(dir.write(
        "b",
        std::string(reinterpret_cast<const char*>(&size), 8) + header + std::string(data_size, 0)));
  }

  TempDir dir;
};

TEST_F(SafetensorsTest, ReadsWhatItWrote) {
  const SafetensorsReader reader(dir.path("a"));
  EXPECT_EQ(reader.metadata("note"), "\"caf\u00e9\"");
  EXPECT_THAT(reader.names(), ElementsAre("a", "empty", "step", "sum"));
  EXPECT_THAT(reader.read<float>("a"), ElementsAre(1, 2, 3));
  EXPECT_THAT(reader.read<float>("empty"), ElementsAre());
  EXPECT_THAT(reader.read<int64_t>("step"), ElementsAre(int64_t{1} << 40));
  EXPECT_THAT(reader.read<double>("sum"), ElementsAre(0.1));
  float room[3];
  EXPECT_REFUSED(reader.read("a", {3}, room), "'a' is F32 [1,3], not F32 [3]");
  EXPECT_REFUSED(reader.read<double>("a"), "not F64");
  EXPECT_REFUSED(reader.read<float>("b"), "no tensor 'b'");
}

TEST_F(SafetensorsTest, RefusesAFileCutAnywhere) {
  const std::string bytes = dir.read("a");
  for (size_t kept = 0; kept < bytes.size(); ++kept) {
    EXPECT_REFUSED(SafetensorsReader(dir.write("b", bytes.substr(0, kept))), "cut short") << kept;
  }
}

TEST_F(SafetensorsTest, RefusesAHeaderThatIsNotTrue) {
  const auto header = [](const std::string& shape, const std::string& offsets) {
    return R"({"a":{"dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}}";
  };
  EXPECT_NO_THROW(open_with(header("[2]", "[0,8]"), 8));
  EXPECT_REFUSED(open_with(header("[3]", "[0,8]"), 8), "do not match");
  EXPECT_REFUSED(open_with(header("[-2]", "[8,0]"), 8), "not valid");
  EXPECT_REFUSED(open_with(header("[4611686018427387906]", "[0,8]"), 8), "too large");
  EXPECT_REFUSED(open_with(header("[1]", "[4,8]"), 8), "gap");
  EXPECT_REFUSED(open_with("[1]", 0), "damaged");
}

}  // namespace
}  // namespace buna
