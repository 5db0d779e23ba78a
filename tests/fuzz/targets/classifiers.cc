// The classifiers' data, configs and models.
#include <numeric>

#include "classify/classifier_file.h"
#include "classify/prepared_data.h"
#include "formats/paddle/parameter_file.h"
#include "fuzz/harness.h"
#include "io/line_reader.h"
#include "io/options.h"

namespace buna::fuzz {
namespace {

using namespace std::string_view_literals;
using Kind = ValueShape::Kind;

// Two grey pixels.
constexpr std::string_view kImage =
    "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\2\0\0\0\1\x08\0\0\0\0\xd1\x49\x20\x56"
    "\0\0\0\x0bIDAT\x78\x9c\x63\x60\xf8\x0f\0\1\2\1\0\x42\xbe\xbc\x68\0\0\0\0IEND\xae\x42\x60\x82"sv;

void step(Classifier& classifier, const Samples& samples, bool learns) {
  const DeviceArray<StepState> state(device(), 1);
  const DeviceArray<LossSums> sums(device(), 1);
  const ClassifierPass pass{samples.input, learns ? state.data() : nullptr};
  classifier.forward(pass);
  if (!learns) return;
  classifier.judge(samples, 1, sums.data(), true);
  classifier.backward(pass);
}

// Two samples of any shape.
Samples samples_of(const ValueShape& shape) {
  Samples samples{{}, {0, 0}, {}};
  SequenceBatch& input = samples.input;
  const int rows = shape.levels > 0 ? 3 : 2;
  if (shape.levels > 0) input.layout.starts = {0, 2, 3};
  if (shape.levels > 1) input.layout.sub_starts = {0, 1, 2, 3};
  if (shape.kind == Kind::kDense) input.value = Matrix(rows, shape.dim, 0.5F);
  if (shape.kind == Kind::kIds) input.ids.assign(rows, shape.dim - 1);
  for (int r = 0; shape.kind == Kind::kSparse && r < rows; ++r) {
    input.sparse.cols = shape.dim;
    input.sparse.add(shape.dim - 1, 1);
    input.sparse.end_row();
  }
  return samples;
}

void try_out(Classifier& classifier, bool learns) {
  ValueShape shape = classifier.spec().input;
  if (classifier.input_options().sparse) shape.kind = Kind::kSparse;
  if_small([&] { step(classifier, samples_of(shape), learns); });
}

// Reads the file as training data, takes a step on it, and reads it again as test data.
void train_on(const std::string& path, DataSettings settings) {
  std::unique_ptr<Dataset> data = read_dataset({&path, 1}, settings, Targets::kOptional);
  const ValueShape shape = data->input_shape();
  std::string xconfig = "input name=input\n";
  if (shape.kind == Kind::kIds) xconfig += "embedding-layer name=words dim=2\n";
  if (shape.kind == Kind::kSparse) xconfig += "dense-layer name=dense dim=2\n";
  for (int level = 0; level < shape.levels; ++level) {
    xconfig += fmt::format("sequence-pool-layer name=pool{} pool=max\n", level);
  }
  xconfig += "output-layer name=output dim=2\n";
  if_small([&] {
    Classifier classifier(device(), {xconfig, "xconfig", shape}, Classifier::Purpose::kTraining, 0);
    data = prepare_data(std::move(data), path, classifier);
    std::vector<int32_t> all(data->size());
    std::iota(all.begin(), all.end(), 0);
    Samples samples;
    data->draw(all, 1, samples);
    step(classifier, samples, data->target_shape().kind != TargetShape::Kind::kNone);
  });
  read_dataset({&path, 1}, settings, Targets::kOptional);
}

// `choice` has a bit for each of two options of the format.
DataSettings settings_for(const char* format, size_t choice = 0) {
  DataSettings settings;
  settings.format = format;
  const bool first = choice & 1, second = choice & 2;
  if (settings.format == "text") {
    settings.split_sentences = first;
    settings.word_ngrams = second ? 3 : 1;
    settings.ngram_buckets = 7;
  } else if (settings.format == "ctf") {
    settings.max_errors = first ? 2 : 0;
    settings.image_shape = second ? "2x2x1" : "";
  } else if (settings.format == "idx" || settings.format == "images") {
    settings.mirror = first;
    settings.crop = first ? 0.5F : 1;
    settings.image_shape = second ? "2x2x1" : "";
  }
  return settings;
}

void read_as(const char* format, std::string_view bytes) {
  const DataSettings settings = settings_for(format, take_choice(&bytes, 4));
  train_on(scratch_file(bytes), settings);
}

void ctf(std::string_view bytes) { read_as("ctf", bytes); }
void fann(std::string_view bytes) { read_as("fann", bytes); }
void id_slots(std::string_view bytes) { read_as("slots", bytes); }
void labelled_text(std::string_view bytes) { read_as("text", bytes); }
void idx_images(std::string_view bytes) { read_as("idx", bytes); }

void idx_labels(std::string_view bytes) {
  static const std::string images =
      scratch_file("\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\1ab"sv, "two-images-idx3");
  scratch_file(bytes, "two-labels-idx1");
  train_on(images, settings_for("idx"));
}

// Whether a map's line has no path but that of our image.
bool names_our_image(std::string_view line) {
  if (starts_with(line, ".../")) line.remove_prefix(4);
  if (!starts_with(line, "a.png")) return false;
  line.remove_prefix(5);
  if (line.empty()) return true;
  return line[0] == ' ' ? parse_number<double>(line.substr(1)).has_value() : line.rfind('\t') == 0;
}

void image_map(std::string_view bytes) {
  static const std::string image = scratch_file(kImage, "a.png");
  const DataSettings settings = settings_for("images", take_choice(&bytes, 4));
  const std::string map = scratch_file(bytes);
  for (LineReader lines(plain_path(map)); lines.next_nonblank();) {
    if (!names_our_image(trim(lines.line()))) lines.fail("another path would be opened");
  }
  train_on(map, settings);
}

void mean_image(std::string_view bytes) {
  static const std::string data = scratch_file("1 4 2\n1 2 3 4\n0 1\n", "fann");
  DataSettings settings = settings_for("fann");
  settings.image_shape = "2x2x1";
  settings.mean_file = scratch_file(bytes);
  train_on(data, settings);
}

void vocabulary(std::string_view bytes) {
  static const std::string data = scratch_file("a good film|1\n", "reviews");
  DataSettings settings = settings_for("text");
  settings.vocabulary = scratch_file(bytes);
  train_on(data, settings);
}

void paddle_parameter(std::string_view bytes) {
  scratch_file(bytes);
  read_parameter(scratch_path(""), "input", 2, 3);
}

// Predicts with the model, and reads data by its settings.
void predict_with(const std::string& path) {
  static const std::map<std::string, std::string> files = {
      {"text", scratch_file("A good film. See it!|1\n", "text")},
      {"slots", scratch_file("2 0 1 1 1\n", "slots")},
      {"ctf", scratch_file("|features 0:1 3:2 |labels 1:1\n", "ctf")},
      {"fann", scratch_file("1 4 2\n1 2 3 4\n0 1\n", "numbers")}};
  DataSettings settings;
  const StoredClassifier stored = read_classifier(path, settings, Options({"program"}));
  Classifier classifier(device(), stored.spec, Classifier::Purpose::kPrediction, 0,
                        requiring_all(stored.parameters));
  try_out(classifier, false);

  const auto file = files.find(settings.format);
  if (file == files.end()) return;
  settings.vocabulary = settings.mean_file = "";  // they would be opened
  Samples samples;
  prepare_data(read_dataset({&file->second, 1}, settings), file->second, classifier)
      ->draw(std::vector{0}, std::nullopt, samples);
  if_small([&] { step(classifier, samples, false); });
}

void libcudann(std::string_view bytes) { predict_with(scratch_file(bytes)); }

void stored_classifier(std::string_view bytes) { predict_with(safetensors_file(bytes)); }

}  // namespace

void classifier_config(std::string_view bytes) {
  constexpr ValueShape kShapes[] = {{Kind::kDense, 3},  {Kind::kDense, 3, 1},
                                    {Kind::kSparse, 5}, {Kind::kIds, 5, 1},
                                    {Kind::kIds, 5, 2}, {Kind::kDense, 24, 0, 4, 3}};
  const ValueShape shape = kShapes[take_choice(&bytes, std::size(kShapes))];
  const ClassifierSpec spec{read_text(file_of(bytes)), "xconfig", shape};
  if_small([&] {
    Classifier classifier(device(), spec, Classifier::Purpose::kTraining, 0);
    try_out(classifier, true);
  });
}

Target classifiers() {
  return {{'c', ctf},        {'f', fann},       {'s', id_slots},         {'t', labelled_text},
          {'i', idx_images}, {'I', idx_labels}, {'m', image_map},        {'x', mean_image},
          {'v', vocabulary}, {'l', libcudann},  {'p', paddle_parameter}, {'M', stored_classifier}};
}

}  // namespace buna::fuzz
