// The shape of images, and the mean image.
#pragma once

#include <optional>

#include "classify/data/data_settings.h"
#include "matrix/image_shape.h"

namespace buna {

// That of --image-shape, or of the images that were read first.
std::optional<ImageShape> given_image_shape(const DataSettings& settings);
// Throws Error if there is such a shape, and rows of `dim` numbers do not have it.
void check_image_size(const DataSettings& settings, int dim);
// Records the shape in `settings`, and reads the mean image if it has not been read.
void settle_image_shape(DataSettings& settings, const ImageShape& shape);

}  // namespace buna
