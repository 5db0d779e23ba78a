#include "classify/data/images/image_settings.h"

#include <pugixml.hpp>

#include <algorithm>

#include "io/line_reader.h"

namespace buna {
namespace {

constexpr int64_t kMostElements = int64_t{1} << 28;

std::string to_text(const ImageShape& shape) {
  return fmt::format("{}x{}x{}", shape.height, shape.width, shape.maps);
}

// OpenCV's XML, as CNTK reads it: the numbers are taken to be laid out like our images.
class MeanFile {
 public:
  explicit MeanFile(const std::string& path) : path_(path), text_(read_text(plain_path(path))) {
    const pugi::xml_parse_result result = document_.load_string(text_.c_str());
    if (!result) fail("{}: this is not XML: {}", place(result.offset), result.description());
  }

  ImageShape shape() const { return {dimension("Row"), dimension("Col"), dimension("Channel")}; }

  std::vector<float> numbers(size_t count) const {
    const pugi::xml_node data = element("MeanImg/data");
    std::vector<float> values;
    std::string_view rest = data.child_value();
    for (std::string_view field; !(field = take_field(&rest)).empty();) {
      const std::optional<float> value = parse_number<float>(field);
      if (!value || !std::isfinite(*value)) {
        const ptrdiff_t offset = field.data() - data.child_value();
        fail("{}: expected a number, found {}", place(data.first_child().offset_debug() + offset),
             in_quotes(field));
      }
      values.push_back(*value);
    }
    if (values.size() != count) {
      fail("{}: there are {} numbers, not {}", place(data.offset_debug()), values.size(), count);
    }
    return values;
  }

 private:
  std::string place(ptrdiff_t offset) const {
    const std::string_view before = std::string_view(text_).substr(0, offset);
    return fmt::format("{}:{}", path_, 1 + std::count(before.begin(), before.end(), '\n'));
  }
  pugi::xml_node element(const std::string& name) const {
    const pugi::xml_node node = document_.first_element_by_path(("opencv_storage/" + name).c_str());
    if (!node) fail("{}: there is no element opencv_storage/{}", path_, name);
    return node;
  }
  int dimension(const std::string& name) const {
    const pugi::xml_node node = element(name);
    const std::optional<int32_t> value = parse_number<int32_t>(trim(node.child_value()));
    if (!value) fail("{}: {} is not a whole number", place(node.offset_debug()), name);
    return *value;
  }

  std::string path_, text_;
  pugi::xml_document document_;
};

}  // namespace

std::optional<ImageShape> given_image_shape(const DataSettings& settings) {
  if (settings.image_shape.empty()) return std::nullopt;
  std::vector<int> sizes;
  int64_t elements = 1;
  for (const std::string_view part : split_at(settings.image_shape, 'x')) {
    sizes.push_back(std::max(parse_number<int32_t>(part).value_or(0), 0));
    elements = std::min(elements * sizes.back(), kMostElements + 1);
  }
  if (sizes.size() != 3 || elements == 0 || elements > kMostElements) {
    fail("--image-shape must be HEIGHTxWIDTHxMAPS, like 32x32x3, with at most {} elements; not {}",
         kMostElements, in_quotes(settings.image_shape));
  }
  return ImageShape{sizes[0], sizes[1], sizes[2]};
}

void check_image_size(const DataSettings& settings, int dim) {
  const std::optional<ImageShape> image = given_image_shape(settings);
  if (!image || image->size() == dim) return;
  fail("an image of {} has {} numbers, but the input has {}", settings.image_shape, image->size(),
       dim);
}

void settle_image_shape(DataSettings& settings, const ImageShape& shape) {
  settings.image_shape = to_text(shape);
  if (settings.mean.empty() && !settings.mean_file.empty()) {
    const MeanFile file(settings.mean_file);
    if (!(file.shape() == shape)) {
      fail("{} is a mean of {}, but the images are {}", settings.mean_file, to_text(file.shape()),
           settings.image_shape);
    }
    settings.mean = file.numbers(shape.size());
  }
  if (!settings.mean.empty() && settings.mean.size() != static_cast<size_t>(shape.size())) {
    fail("the model's mean image does not have the shape {}", settings.image_shape);
  }
}

}  // namespace buna
