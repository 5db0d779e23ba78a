// A reader for each format, with the contract of read_dataset(), and what the readers share.
#pragma once

#include "classify/data/dataset.h"
#include "io/line_reader.h"
#include "matrix/image_shape.h"

namespace buna {

using Paths = Span<const std::string>;

// Each has a file of its own.
std::unique_ptr<Dataset> read_labelled_text(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_id_slots(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_ctf(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_fann(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_image_maps(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_idx(Paths paths, DataSettings& settings, Targets targets);

// labelled_text.cc. Fills settings.words from settings.vocabulary, if it should, and returns the
// number of ids that words can have; 0 while there are no words.
int32_t load_vocabulary(DataSettings& settings);

// image_settings.cc
std::optional<ImageShape> given_image_shape(const DataSettings& settings);
// Records the shape in `settings`, and reads the mean image if it has not been read.
void settle_image_shape(DataSettings& settings, const ImageShape& shape);

// The samples' classes. The first sample decides whether optional ones are there.
class Labels {
 public:
  explicit Labels(Targets targets);

  // Whether samples have labels, given whether this one seems to.
  bool expected(bool present);
  // For the sample on this line. An empty field is a label left out.
  void add(const LineReader& lines, std::string_view field);
  void add(int32_t label, const std::string& place);

  const TargetShape& shape() const { return shape_; }
  std::vector<int32_t>& values() { return values_; }

 private:
  std::optional<bool> expected_;
  TargetShape shape_;
  std::vector<int32_t> values_;
};

// `count` as a number of rows, samples or entries, or an Error if there are too many for that.
int32_t checked_count(size_t count);

// Samples that are drawn as they are.
std::unique_ptr<Dataset> make_dataset(Samples samples, const ValueShape& input, TargetShape target);
// The same for dense rows, which become images if the settings give them a shape.
std::unique_ptr<Dataset> make_dense_dataset(Samples samples, TargetShape target,
                                            DataSettings& settings);

}  // namespace buna
