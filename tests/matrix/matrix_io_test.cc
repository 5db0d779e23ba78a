#include "matrix/matrix_io.h"

#include "io/kaldi/table_reader.h"
#include "io/kaldi/table_writer.h"
#include "io/options.h"
#include "support/errors.h"
#include "support/shared_data.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string bytes_of(ConstView matrix, bool binary) {
  const TempDir dir;
  write_matrix(plain_path(dir.path("m")), matrix, binary);
  return dir.read("m");
}

Matrix parse(const std::string& bytes) {
  const TempDir dir;
  return read_matrix(plain_path(dir.write("m", bytes)));
}

TEST(MatrixIoTest, WritesAndReadsPartOfAMatrix) {
  const Matrix matrix(2, 3, {1, 2.5, 9, -3e-8, 4, 9});
  const ConstView part = matrix.view().col_range(0, 2);
  EXPECT_EQ(bytes_of(part, false), " [\n  1 2.5 \n  -3e-08 4 ]\n");
  EXPECT_EQ(bytes_of({}, false), " [ ]\n");
  for (const bool binary : {false, true}) {
    EXPECT_EQ(parse(bytes_of(part, binary)).values(), Matrix(part).values());
    EXPECT_TRUE(parse(bytes_of({}, binary)).empty());
  }
}

TEST(MatrixIoTest, ReadsTextAsPeopleTypeIt) {
  for (const char* text :
       {"[1 2;3 4]", "[ 1 2\r3 4 ]", "[ 1\t2\r\n\r\n 3 4\r\n]", "\357\273\277[\n1 2\n+3 4. ]"}) {
    EXPECT_EQ(bytes_of(parse(text).view(), false), " [\n  1 2 \n  3 4 ]\n") << text;
  }
  EXPECT_REFUSED(parse("[ 1 2\n 3 ]"), "row 2 has 1 values, but the first has 2");
  EXPECT_REFUSED(parse("[ 1 2\n 3 4\n"), "cut short");
  EXPECT_REFUSED(parse("1 2"), "expected a matrix");
}

TEST(MatrixIoTest, ReadsCompressedForms) {
  const std::string one_to_three = "\0\0\x80\x3f\0\0\0\x40"s, two_by_one = "\2\0\0\0\1\0\0\0"s;
  const std::string header = one_to_three + two_by_one;
  EXPECT_THAT(parse("\0BCM3 "s + header + "\xff\0"s).values(), ElementsAre(3, 1));
  EXPECT_THAT(parse("\0BCM2 "s + header + "\0\0\xff\xff"s).values(), ElementsAre(1, 3));
  EXPECT_THAT(parse("\0BCM "s + header + "\0\0\0\0\xff\xff\xff\xff\x80\x20"s).values(),
              ElementsAre(2, 1));
}

TEST(MatrixIoTest, RefusesSizesBeyondTheFile) {
  const std::string huge = "\xff\xff\xff\x7f";
  EXPECT_REFUSED(parse("\0BFM \4"s + huge + "\4" + huge), "cut short");
  for (const char* form : {"BCM ", "BCM2 ", "BCM3 "}) {
    EXPECT_REFUSED(parse(fmt::format("{}{}12345678{}{}", '\0', form, huge, huge)), "cut short");
  }
}

class KaldiMatrixTest : public SharedDataTest {
 protected:
  static std::string path(const std::string& name) {
    return shared_path("golden/kaldi/io/" + name);
  }
  static std::string bytes(const std::string& name) {
    return shared_file("golden/kaldi/io/" + name);
  }
};

TEST_F(KaldiMatrixTest, WritesTheSameBytes) {
  EXPECT_EQ(bytes_of(parse(bytes("m.txt")).view(), true), bytes("m.fm"));
  EXPECT_EQ(bytes_of(parse(bytes("m.fm")).view(), false), bytes("m.fm.txt"));
  const TempDir dir;
  for (const auto& [from, to] : {std::pair{"v.fv", "v.fv.txt"s}, {"v.fv.txt", "v.fv"}}) {
    const std::vector<float> values =
        read_kaldi_file(plain_path(path(from)), [](KaldiReader& in) { return in.read_vector(); });
    write_kaldi_file(plain_path(dir.path("v")), to == "v.fv",
                     [&](KaldiWriter& out) { out.write_vector(values); });
    EXPECT_EQ(dir.read("v"), bytes(to));
  }
}

TEST_F(KaldiMatrixTest, ReadsEveryForm) {
  for (const std::string name : {"m.cm", "m.cm2", "m.cm3", "stats.dm"}) {
    const Matrix got = parse(bytes(name)), want = parse(bytes(name + ".txt"));
    ASSERT_EQ(std::pair(got.rows(), got.cols()), std::pair(want.rows(), want.cols()));
    for (size_t i = 0; i < want.values().size(); ++i) {
      const float value = want.values()[i];
      EXPECT_NEAR(got.values()[i], value, 1e-6 * std::max(1.0f, std::abs(value))) << name;
    }
  }
}

TEST_F(KaldiMatrixTest, CopiesATable) {
  const TempDir dir;
  const std::string script =
      fmt::format("scp:sed s,io/,{}, {} |", shell_quote(path("")), shell_quote(path("two.scp")));
  for (const std::string& rspecifier : {"ark:" + path("two.ark"), script}) {
    TableReader<Matrix> in(rspecifier,
                           [](KaldiReader& from, Matrix* m) { *m = read_matrix(from); });
    TableWriter binary("ark:" + dir.path("ark")), text("ark,t:" + dir.path("txt"));
    while (const auto* entry = in.next()) {
      for (TableWriter* out : {&binary, &text}) {
        out->write(entry->key, [&](KaldiWriter& to) { write_matrix(to, entry->value.view()); });
      }
    }
    binary.close();
    text.close();
    EXPECT_EQ(dir.read("ark"), bytes("two.ark"));
    EXPECT_EQ(dir.read("txt"), bytes("two.txt"));
  }
}

}  // namespace
}  // namespace buna
