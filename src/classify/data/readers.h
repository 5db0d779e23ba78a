// A reader for each format, with the contract of read_dataset().
#pragma once

#include "classify/data/dataset.h"

namespace buna {

using Paths = Span<const std::string>;

std::unique_ptr<Dataset> read_labelled_text(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_id_slots(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_ctf(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_fann(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_image_maps(Paths paths, DataSettings& settings, Targets targets);
std::unique_ptr<Dataset> read_idx(Paths paths, DataSettings& settings, Targets targets);

}  // namespace buna
