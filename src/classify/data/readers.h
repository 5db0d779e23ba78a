// A reader for each format, with the contract of read_dataset().
#pragma once

#include "classify/data/dataset.h"

namespace buna {

using Paths = Span<const std::string>;

// Refuses a file that gave no samples, even among others: it is usually what a failed step left.
void require_samples(const std::string& path, size_t count);

std::unique_ptr<Dataset> read_labelled_text(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_id_slots(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_ctf(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_fann(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_image_maps(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_idx(Paths paths, DataSettings& settings, Targets targets);

}  // namespace buna
