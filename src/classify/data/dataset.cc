#include "classify/data/dataset.h"

#include <limits>

#include "base/error.h"
#include "classify/data/readers.h"

namespace buna {

int32_t checked_count(size_t count) {
  constexpr int32_t kMost = std::numeric_limits<int32_t>::max();
  if (count > kMost) fail("the data has more than {} rows or entries; train on parts of it", kMost);
  return static_cast<int32_t>(count);
}

void require_samples(const std::string& path, size_t count) {
  if (count == 0) fail("{}: there are no samples", path);
}

std::unique_ptr<Dataset> read_dataset(Span<const std::string> paths, DataSettings& settings,
                                      Targets targets) {
  settings.check();
  if (paths.empty()) fail("no data file is given");
  const std::string& format = settings.format;
  const auto read = format == "text"     ? read_labelled_text
                    : format == "slots"  ? read_id_slots
                    : format == "ctf"    ? read_ctf
                    : format == "fann"   ? read_fann
                    : format == "images" ? read_image_maps
                                         : read_idx;
  std::unique_ptr<Dataset> dataset = read(paths, settings, targets);
  settings.input_dim = dataset->input_shape().dim;
  settings.complete = true;
  return dataset;
}

}  // namespace buna
