// FANN's training data: `samples inputs outputs`, then each sample's inputs and targets, with any
// white space between the numbers.
#include "classify/data/field_reader.h"
#include "classify/data/readers.h"
#include "classify/data/stored_dataset.h"

namespace buna {
namespace {

int32_t header_number(FieldReader& file, std::string_view what, int32_t least) {
  const std::string_view field = file.next();
  if (field.empty()) fail("{}: the file ends before {}", file.lines().name(), what);
  const int32_t number = file.lines().number<int32_t>(field, what);
  if (number < least) file.lines().fail("expected {}, found {}", what, in_quotes(field));
  return number;
}

// False if the file ends first.
bool append_numbers(FieldReader& file, int32_t count, std::vector<float>& to) {
  for (int32_t i = 0; i < count; ++i) {
    const std::string_view field = file.next();
    if (field.empty()) return false;
    to.push_back(file.lines().number<float>(field, "a number"));
  }
  return true;
}

}  // namespace

std::unique_ptr<Dataset> read_fann(Paths paths, DataSettings& settings, Targets targets) {
  std::vector<float> inputs, outputs;
  size_t total = 0;
  bool has_targets = true;
  for (const std::string& path : paths) {
    FieldReader file(path);
    const int32_t samples = header_number(file, "the number of samples", 0);
    const int32_t input_dim = header_number(file, "the number of inputs", 1);
    const int32_t output_dim =
        header_number(file, "the number of outputs", targets == Targets::kRequired ? 1 : 0);
    if (total == 0) has_targets = output_dim > 0;
    if (settings.input_dim == 0) settings.input_dim = input_dim;
    if (settings.target_dim == 0) settings.target_dim = output_dim;
    if (input_dim != settings.input_dim || output_dim != (has_targets ? settings.target_dim : 0)) {
      file.lines().fail("there are {} inputs and {} outputs here, but {} and {} are expected",
                        input_dim, output_dim, settings.input_dim,
                        has_targets ? settings.target_dim : 0);
    }
    for (int32_t sample = 1; sample <= samples; ++sample) {
      if (!append_numbers(file, input_dim, inputs) || !append_numbers(file, output_dim, outputs)) {
        file.lines().fail("the file ends within sample {} of {}", sample, samples);
      }
    }
    if (!file.next().empty()) {
      file.lines().fail("there is more than the {} samples that the first line announces", samples);
    }
    require_samples(path, samples);
    total += samples;
  }
  Samples all;
  all.input.value = Matrix(checked_count(total), settings.input_dim, std::move(inputs));
  if (!has_targets) return make_dense_dataset(std::move(all), {}, settings);
  all.targets = Matrix(checked_count(total), settings.target_dim, std::move(outputs));
  return make_dense_dataset(std::move(all), {TargetShape::Kind::kVectors, settings.target_dim},
                            settings);
}

}  // namespace buna
