// The readers of labelled data.
#include <stb/stb_image_write.h>

#include <array>
#include <set>

#include "classify/data/dataset.h"
#include "classify/data/review_words.h"
#include "io/options.h"
#include "io/safetensors.h"
#include "support/errors.h"
#include "support/shared_data.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

using Ints = std::vector<int32_t>;
using Floats = std::vector<float>;
using namespace std::string_literals;

Samples draw_all(const Dataset& data, std::optional<uint64_t> seed = {}) {
  Ints all;
  for (int i = 0; i < data.size(); ++i) all.push_back(i);
  Samples samples;
  data.draw(Ints{0}, seed, samples);  // which must leave no trace
  data.draw(all, seed, samples);
  return samples;
}

std::string as_typed_on_windows(const std::string& text) {
  std::string result = "\xef\xbb\xbf";
  for (const char c : text) result += c == '\n' ? " \r\n\r\n" : std::string(1, c);
  return result.substr(0, result.size() - 4);
}

class DataTest : public testing::Test {
 protected:
  void start(const std::string& format) {
    settings_ = {};
    settings_.format = format;
  }
  std::unique_ptr<Dataset> open(const std::string& content, Targets targets = Targets::kRequired,
                                const std::string& name = "data") {
    return read_dataset(std::vector{dir_.write(name, content)}, settings_, targets);
  }
  Samples read(const std::string& content, Targets targets = Targets::kRequired) {
    return draw_all(*open(content, targets));
  }
  // Each content, as the first file read, is refused with its message.
  void expect_refused(const std::vector<std::pair<std::string, std::string>>& cases) {
    const DataSettings fresh = settings_;
    for (const auto& bad : cases) {
      EXPECT_REFUSED(read(bad.first), bad.second);
      settings_ = fresh;
    }
  }
  // Through a model file, as a program with these arguments would get them.
  void save_and_load(const std::vector<std::string>& arguments = {"program"}) {
    SafetensorsWriter writer;
    settings_.save(writer);
    writer.write(dir_.path("model"));
    settings_ = {};
    Options options(arguments);
    settings_.add_to(options);
    options.parse("", 0);
    settings_.load(SafetensorsReader(dir_.path("model")), options);
  }
  void write_png(const std::string& name, int width, int maps, const std::string& bytes) {
    const int height = static_cast<int>(bytes.size()) / width / maps;
    ASSERT_TRUE(stbi_write_png(dir_.path(name).c_str(), width, height, maps, bytes.data(), 0));
  }
  std::string write_mean(int height, int width, int maps, const std::string& numbers) {
    return dir_.write(
        "mean.xml",
        fmt::format("<?xml version=\"1.0\" ?>\n<opencv_storage><Channel>{}</Channel><Row>{}</Row>\n"
                    "<Col>{}</Col><MeanImg><dt>f</dt>\n<data>{}</data></MeanImg></opencv_storage>",
                    maps, height, width, numbers));
  }

  TempDir dir_;
  DataSettings settings_;
};

TEST(TokenizerTest, KeepsEverySeparatorButSpaces) {
  Tokenizer tokenizer;
  EXPECT_THAT(tokenizer.split("\t It's  (NOT)<BR />good;\tÉ..<br />"),
              testing::ElementsAre("it's", "(", "not", ")", "good", ";", "\t", "É", ".", "."));
  EXPECT_THAT(tokenizer.split(" "), testing::IsEmpty());
}

TEST_F(DataTest, TextWithAGivenVocabulary) {
  const std::string text = "Not a good film.|0\n|2\na|b A |1\n";
  for (const std::string& content : {text, as_typed_on_windows(text)}) {
    start("text");
    settings_.vocabulary = dir_.write("words", as_typed_on_windows("film\na\nnot\ngood\n"));
    const auto data = open(content);
    const Samples samples = draw_all(*data);
    EXPECT_EQ(samples.input.ids, (Ints{2, 1, 3, 0, 4, 4, 1}));
    EXPECT_EQ(samples.input.layout.starts, (Ints{0, 5, 5, 7}));
    EXPECT_EQ(samples.labels, (Ints{0, 2, 1}));
    EXPECT_EQ(data->input_shape(), (ValueShape{ValueShape::Kind::kIds, 5, 1}));
    EXPECT_EQ(data->target_shape().dim, 3);
    EXPECT_EQ(data->length(2), 2);
  }
}

TEST_F(DataTest, ABuiltVocabularyTravelsWithTheModel) {
  start("text");
  settings_.min_count = 2;
  EXPECT_EQ(read("c b a b|0\nb c d|1").input.ids, (Ints{1, 0, 2, 0, 0, 1, 2}));
  save_and_load();
  const Samples unlabelled = read("\nc a b\n\nb|x\n", Targets::kOptional);
  EXPECT_EQ(unlabelled.input.ids, (Ints{1, 2, 0, 2}));
  EXPECT_EQ(unlabelled.input.layout.starts, (Ints{0, 0, 3, 3, 4}));
  EXPECT_TRUE(unlabelled.labels.empty());
  EXPECT_EQ(read("\nc|1\n\n", Targets::kOptional).labels, Ints{1});

  save_and_load({"program", "--format=slots"});
  EXPECT_REFUSED(read("1 3 1 0"), "data:1: the id 3 is not from 0 to 2");
  start("text");
  settings_.max_words = 1;
  EXPECT_EQ(read("c b a b|0").input.ids, (Ints{1, 0, 1, 0}));
}

TEST_F(DataTest, WordsThatBeginAlikeStayApart) {
  start("text");
  EXPECT_EQ(read("abcdefg abcdefgh abcdefghi abcdefg.abcdefgh|0").input.ids,
            (Ints{0, 1, 3, 0, 2, 1}));
}

TEST_F(DataTest, SentencesAndNgrams) {
  start("text");
  settings_.split_sentences = true;
  const std::string text = "a b?! a b|0\nb a|1";
  EXPECT_EQ(read(text).input.layout.sub_starts, (Ints{0, 4, 6, 8}));
  settings_.word_ngrams = 2;
  const SequenceBatch batch = read(text).input;
  EXPECT_EQ(batch.layout.starts, (Ints{0, 10, 13}));
  EXPECT_EQ(batch.layout.sub_starts, (Ints{0, 7, 10, 13}));
  EXPECT_GT(batch.ids[2], settings_.words.size());
  EXPECT_EQ(batch.ids[2], batch.ids[9]);   // a b
  EXPECT_NE(batch.ids[2], batch.ids[12]);  // b a
}

TEST_F(DataTest, BadTextAndSettings) {
  start("text");
  expect_refused({{"a|0\nb\n", "data:2: expected text|label"},
                  {"a|0\n\nb|pos\n", "data:3: expected a label"},
                  {"a|-1", "data:1: expected a label"},
                  {"a|", "data:1: the label is missing"},
                  {"\n", "data: there are no samples"}});
  settings_.vocabulary = dir_.write("words", "a\nb\na\n");
  expect_refused({{"a|0", "words:3: the word 'a' is listed twice"}});
  settings_.mirror = true;
  expect_refused({{"a|0", "--mirror does not apply to --format=text"}});
  start("csv");
  expect_refused({{"a|0", "--format must be one of text slots"}});
}

TEST_F(DataTest, AFileWithoutSamplesIsRefusedAmongOthers) {
  for (const auto& [format, full, empty] :
       {std::array{"text", "a|0\n", "\n"}, std::array{"slots", "1 3 1 0\n", ""},
        std::array{"ctf", "|features 1 |labels 1\n", "|# a comment\n"},
        std::array{"fann", "1 1 1\n2\n3\n", "0 1 1\n"}}) {
    start(format);
    const std::vector paths{dir_.write("full", full), dir_.write("empty", empty)};
    EXPECT_REFUSED(read_dataset(paths, settings_, Targets::kRequired),
                   "empty: there are no samples");
  }
}

TEST_F(DataTest, IdSlots) {
  start("slots");
  expect_refused({{"2 1 1 0", "data:1: expected 2 ids, then 1 and the label"},
                  {"1 4 1 0\n1 x 1 0", "data:2: expected an id"},
                  {"1 4 2 0 1", "data:1: expected 1 ids"},
                  {"1 4", "data:1: the label is missing"}});
  const Samples samples = read(as_typed_on_windows("3 19 2 48 1 0\n0\t1 1\n"));
  EXPECT_EQ(samples.input.ids, (Ints{19, 2, 48}));
  EXPECT_EQ(samples.input.layout.starts, (Ints{0, 3, 3}));
  EXPECT_EQ(samples.labels, (Ints{0, 1}));
  EXPECT_EQ(open("1 7", Targets::kOptional)->input_shape().dim, 49);
}

TEST_F(DataTest, Fann) {
  start("fann");
  expect_refused({{"2 1 1\n1 2\n3", "data:3: the file ends within sample 2 of 2"},
                  {"2000000000 2000000000 1\n1", "data:2: the file ends within sample 1"},
                  {"1 1 1\n1 2\n3", "data:3: there is more than the 1 samples"},
                  {"1 1 1\n1\nnan", "data:3: expected a number"},
                  {"", "data: the file ends before the number of samples"},
                  {"1 0 1", "data:1: expected the number of inputs"}});
  const Samples samples = read(as_typed_on_windows("2 2\n1\n1 2\t.5\n-3\n4e1 1\n"));
  EXPECT_EQ(samples.input.value.values(), (Floats{1, 2, -3, 40}));
  EXPECT_EQ(samples.targets.values(), (Floats{0.5, 1}));
  EXPECT_EQ(open("1 2 0 5 6", Targets::kOptional)->target_shape().kind, TargetShape::Kind::kNone);
  expect_refused({{"1 3 1", "data:1: there are 3 inputs and 1 outputs here, but 2 and 1"}});
}

TEST_F(DataTest, DenseCtf) {
  start("ctf");
  const Samples samples = read(as_typed_on_windows(
      "|# a |# b\n|labels 0 1 |features 1\t2 3 |other x\n5 |features 4 5 6 |# c |labels 1 0\n"
      "5 |features 7 8 9 |labels .5 .5\n"));
  EXPECT_EQ(samples.input.value.values(), (Floats{1, 2, 3, 4, 5, 6, 7, 8, 9}));
  EXPECT_EQ(samples.input.layout.levels(), 0);
  EXPECT_EQ(samples.targets.values(), (Floats{0, 1, 1, 0, 0.5, 0.5}));
  EXPECT_EQ(read("|features 2:5", Targets::kOptional).input.value.values(), (Floats{0, 0, 5}));
  expect_refused(
      {{"0 |features 1 2 3 |labels 1 0\n|features 1 2 3", "data:1: this is a sequence"}});
}

TEST_F(DataTest, SparseCtfSequences) {
  start("ctf");
  settings_.input_stream = "w";
  settings_.target_stream = "y";
  const Samples samples = read("3 |w 4:1 0:2\n3 |w |y 2:1\n|w 1:1\n1 |y 0:1 |w 2:.5");
  EXPECT_EQ(samples.input.layout.starts, (Ints{0, 3, 4}));
  EXPECT_EQ(samples.input.sparse.offsets, (Ints{0, 2, 2, 3, 4}));
  EXPECT_EQ(samples.input.sparse.columns, (Ints{4, 0, 1, 2}));
  EXPECT_EQ(samples.input.sparse.values, (Floats{1, 2, 1, 0.5}));
  EXPECT_EQ(samples.labels, (Ints{2, 0}));
  save_and_load();
  EXPECT_EQ(open("|w 0:1 |y 0:1")->input_shape(), (ValueShape{ValueShape::Kind::kSparse, 5, 1}));
  expect_refused({{"|w 5:1 |y 0:1", "data:1: the index 5 of |w is not from 0 to 4"},
                  {"|w 1 |y 0:1", "data:1: expected index:value"},
                  {"0 |w |y 0:1\n1 |w |y 0:1\n0 |w", "data:3: the sequence id 0 comes back"},
                  {"0 |w\n0 |y 0:1", "data:1: the sequence has 2 lines, but its longest stream"},
                  {"0 |w |y 0:1\n|w |y 0:1", "data:1: expected 1 |y in the sequence, found 2"},
                  {"|w |y 0:1 |w", "data:1: |w comes twice"},
                  {"|x |y 0:1", "data:1: there is no |w, only |x |y"},
                  {"|w", "data:1: there is no |y"},
                  {"x |w |y 0:1", "data:1: expected a sequence id"}});
}

TEST_F(DataTest, SparseCtfTargetsAreDrawnAsVectors) {
  start("ctf");
  const Samples samples = read("|features 1 |labels 2:0.5 0:0.25 0:0.25\n|features 2 |labels 1:1");
  EXPECT_EQ(samples.input.value.values(), (Floats{1, 2}));
  EXPECT_EQ(samples.targets.values(), (Floats{0.5, 0, 0.5, 0, 1, 0}));
}

TEST_F(DataTest, CtfToleratesSoManyErrors) {
  start("ctf");
  const std::string text =
      "|features 1 2 |labels 1\n|labels 2 |features 3\n|features 5 x |labels 3\n"
      "|features 7 8 |labels 4";
  settings_.max_errors = 1;
  expect_refused({{text, "data:3: expected a number, found 'x'"}});
  settings_.max_errors = 2;
  const Samples samples = read(text);
  EXPECT_EQ(samples.input.value.values(), (Floats{1, 2, 7, 8}));
  EXPECT_EQ(samples.targets.values(), (Floats{1, 4}));
}

TEST_F(DataTest, RowsBecomeImages) {
  start("ctf");
  settings_.image_shape = "1x2x2";
  settings_.mean_file = write_mean(1, 2, 2, "0 0 0 10");
  expect_refused({{"|features 1 2 3 |labels 1", "an image of 1x2x2 has 4 numbers"}});
  EXPECT_EQ(read("|features 1 2 3 4 |labels 1").input.value.values(), (Floats{1, 3, 2, -6}));
}

TEST_F(DataTest, ImageMaps) {
  write_png("a b.png", 2, 3, "\x01\x02\x03\x04\x05\x06");
  dir_.write("cut.png", dir_.read("a b.png").substr(0, 45));
  start("images");
  expect_refused({{"a b.png\t0\nnone.jpg\t1", "data:2: "},
                  {"cut.png\t0", "cut.png: the image is damaged or cut short"},
                  {"data\t0", "data: this is not a JPEG or PNG image"},
                  {"a b.png\tcat", "data:1: expected a label"},
                  {"a b.png", "data:1: the label is missing"},
                  {"\n", "data: there are no samples"}});
  for (const auto& [numbers, message] : {std::pair("1 1\n1 x 1 1", "mean.xml:5: expected a number"),
                                         {"1 1", "mean.xml:4: there are 2 numbers, not 6"},
                                         {"<", "mean.xml:4: this is not XML"}}) {
    settings_.mean_file = write_mean(1, 2, 3, numbers);
    expect_refused({{"a b.png\t0", message}});
  }
  settings_.mean_file = write_mean(1, 1, 3, "1 1 1");
  expect_refused({{"a b.png\t0", "mean.xml is a mean of"}});
  settings_.mean_file = write_mean(1, 2, 3, "1 0 0 0 0 1");
  EXPECT_EQ(read(as_typed_on_windows("a b.png\t3\n.../a b.png 1\n")).labels, (Ints{3, 1}));
  save_and_load();
  write_mean(1, 2, 3, "not read again");
  EXPECT_EQ(read("a b.png", Targets::kOptional).input.value.values(), (Floats{2, 2, 1, 6, 5, 3}));
}

TEST_F(DataTest, ScalesTheMiddleSquareBilinearly) {
  write_png("wide.png", 4, 1, "\xff\x00\x10\xff\xff\x20\x30\xff"s);
  start("images");
  settings_.image_shape = "4x4x1";
  EXPECT_EQ(read("wide.png\t0").input.value.values(),
            (Floats{0, 4, 12, 16, 8, 12, 20, 24, 24, 28, 36, 40, 32, 36, 44, 48}));
}

// A pixel's value is its index, so an image's first and last values tell the square.
TEST_F(DataTest, CropsAndMirrorsBySeedAndSample) {
  std::string image, map;
  for (char i = 0; i < 100; ++i) image += i;
  write_png("ramp.png", 10, 1, image);
  for (int i = 0; i < 400; ++i) map += "ramp.png\t0\n";
  start("images");
  settings_.image_shape = "10x10x1";
  settings_.crop = 0.8F;
  settings_.mirror = true;
  const auto data = open(map);
  const Matrix images = draw_all(*data, 1).input.value;
  std::set<std::pair<int, int>> squares;
  int mirrored = 0;
  for (int r = 0; r < images.rows(); ++r) {
    mirrored += images(r, 0) > images(r, 9);
    squares.emplace(std::min(images(r, 0), images(r, 9)),
                    std::abs(images(r, 0) - images(r, 9)) + 1);
  }
  EXPECT_NEAR(mirrored, 200, 40);
  EXPECT_EQ(squares.size(), 9 + 4 + 1U);  // of the sides 8, 9 and 10
  Samples one;
  data->draw(Ints{7}, 1, one);
  EXPECT_EQ(one.input.value.values(), Floats(images.row(7), images.row(8)));
  EXPECT_NE(draw_all(*data, 2).input.value.values(), images.values());
  EXPECT_EQ(draw_all(*data).input.value(3, 57), 57);
}

TEST_F(DataTest, Idx) {
  const std::string images = "\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02\x01\x02\x03\xff"s;
  const auto open_images = [&](const std::string& content, Targets targets = Targets::kRequired) {
    return open(content, targets, "a-images-idx3-ubyte");
  };
  start("idx");
  EXPECT_EQ(open_images(images, Targets::kOptional)->size(), 2);
  EXPECT_REFUSED(open_images(images), "a-labels-idx1-ubyte");
  dir_.write("a-labels-idx1-ubyte", "\0\0\x08\x01\0\0\0\x01\x07"s);
  EXPECT_REFUSED(open_images(images), "one label for each of the 2 images");
  dir_.write("a-labels-idx1-ubyte", "\0\0\x08\x01\0\0\0\x02\x07\x00"s);
  const auto data = open_images(images);
  EXPECT_EQ(data->input_shape(), (ValueShape{ValueShape::Kind::kDense, 2, 0, 1, 2}));
  EXPECT_EQ(draw_all(*data).input.value.values(), (Floats{1, 2, 3, 255}));
  EXPECT_EQ(draw_all(*data).labels, (Ints{7, 0}));
  EXPECT_REFUSED(open_images(images.substr(0, 19)), "announces 4 bytes, but 3 follow");
  EXPECT_REFUSED(open_images("\0\0\x08\x03\x7f\0\0\0\x7f\0\0\0\x7f\0\0\0"s), "but 0 follow");
  EXPECT_REFUSED(open_images("1 2 3 4"), "not an idx file");
}

using ReferenceDataTest = SharedDataTest;

TEST_F(ReferenceDataTest, ImdbHasPaddlesTokens) {
  DataSettings settings;
  settings.format = "text";
  settings.vocabulary = shared_path("data/classify/imdb/imdb.vocab.xz");
  const auto data =
      read_dataset(std::vector{shared_path("data/classify/imdb/imdb.test.txt.xz")}, settings);
  EXPECT_EQ(data->size(), 5000);
  EXPECT_EQ(data->input_shape().dim, 89528);
  EXPECT_EQ(draw_all(*data).input.ids.size(), 1262316U);
  const TempDir dir;
  const auto example = read_dataset(std::vector{dir.write("one", "Not a good film.|0")}, settings);
  EXPECT_EQ(draw_all(*example).input.ids, (Ints{19, 2, 48, 17, 89527}));
}

}  // namespace
}  // namespace buna
