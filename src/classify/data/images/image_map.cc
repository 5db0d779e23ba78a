// CNTK's image map files: lines `path<TAB>class`.
#include <stb_image.h>

#include <filesystem>

#include "classify/data/images/image_dataset.h"
#include "classify/data/images/image_settings.h"
#include "classify/data/readers.h"

namespace buna {
namespace {

std::string read_bytes(const std::string& path) {
  Input input(plain_path(path));
  std::string bytes;
  for (std::string_view piece; !(piece = input.look_ahead(1)).empty(); input.skip(piece.size())) {
    bytes += piece;
  }
  return bytes;
}

// One map is grey, and three are blue, green and red, as OpenCV has them.
Picture decode(const std::string& file, int maps) {
  constexpr int64_t kMostPixelsPerByte = 8 * int64_t{1032};  // one-bit pixels, deflated at best
  // In its other formats, stb_image takes a file that is cut short for a whole one.
  if (!starts_with(file, "\xff\xd8") && !starts_with(file, "\x89PNG"))
    fail("this is not a JPEG or PNG image");
  const auto* data = reinterpret_cast<const uint8_t*>(file.data());
  const int size = checked_count(file.size());
  ImageShape shape{0, 0, maps};
  uint8_t* bytes = nullptr;
  if (stbi_info_from_memory(data, size, &shape.width, &shape.height, nullptr) &&
      int64_t{shape.width} * shape.height <= kMostPixelsPerByte * size) {
    bytes = stbi_load_from_memory(data, size, &shape.width, &shape.height, nullptr, maps);
  }
  if (!bytes) fail("the image is damaged or cut short");
  Picture picture{shape, bytes, std::shared_ptr<void>(bytes, stbi_image_free)};

  for (int i = 0; maps == 3 && i < shape.size(); i += 3) std::swap(bytes[i], bytes[i + 2]);
  return picture;
}

class ImageFiles final : public ImageDataset {
 public:
  ImageFiles(DataSettings& settings, const ImageShape& first, Labels labels,
             std::vector<std::string> files)
      : ImageDataset(settings, first, std::move(labels)), files_(std::move(files)) {}

  int size() const override { return static_cast<int>(files_.size()); }

 private:
  Picture picture(int sample) const override { return decode(files_[sample], shape().maps); }

  std::vector<std::string> files_;
};

struct MapLine {
  std::string_view path, label;
};

// A path may hold spaces. Without a tab, the label is the last field if that is a number.
MapLine split_line(std::string_view line) {
  const size_t tab = line.rfind('\t');
  const size_t gap = tab != line.npos ? tab : line.rfind(' ');
  if (gap == line.npos || (gap != tab && !parse_number<double>(line.substr(gap + 1)))) {
    return {line, ""};
  }
  return {trim(line.substr(0, gap)), trim(line.substr(gap + 1))};
}

}  // namespace

std::unique_ptr<Dataset> read_image_maps(Paths paths, DataSettings& settings, Targets targets) {
  const int maps = given_image_shape(settings).value_or(ImageShape{0, 0, 3}).maps;
  if (maps != 1 && maps != 3) fail("image files give 1 or 3 maps, not {}", maps);
  std::vector<std::string> files;
  ImageShape first;
  Labels labels(targets);
  for (const std::string& path : paths) {
    const size_t before = files.size();
    const std::filesystem::path folder = std::filesystem::path(path).parent_path();
    for (LineReader lines(plain_path(path)); lines.next_nonblank();) {
      MapLine line = split_line(trim(lines.line()));
      labels.add(lines, line.label);
      if (starts_with(line.path, ".../")) line.path.remove_prefix(4);  // CNTK's name for `folder`
      const std::string image = ((folder.empty() ? "." : folder) / line.path).string();
      with_context(lines.where(), [&] {
        files.push_back(read_bytes(image));
        const Picture picture = with_context(image, [&] { return decode(files.back(), maps); });
        if (files.size() == 1) first = picture.shape;
      });
    }
    require_samples(path, files.size() - before);
  }
  return std::make_unique<ImageFiles>(settings, first, std::move(labels), std::move(files));
}

}  // namespace buna
