// MNIST's files: two zero bytes, a type, the number of sizes, the big-endian sizes, the elements.
#include <algorithm>
#include <filesystem>

#include "classify/data/images/image_dataset.h"
#include "classify/data/images/image_settings.h"
#include "classify/data/readers.h"

namespace buna {
namespace {

// Appends the elements to `bytes`, which grows only as they arrive, and returns the sizes.
std::vector<int32_t> read_idx_file(const std::string& path, std::vector<uint8_t>& bytes) {
  constexpr uint8_t kUnsignedByte = 8;
  constexpr size_t kChunk = 1 << 20;
  Input input(plain_path(path));
  uint8_t word[4];
  if (input.read(word, 4) != 4 || word[0] != 0 || word[1] != 0 || word[2] != kUnsignedByte) {
    fail("{}: this is not an idx file of unsigned bytes", path);
  }
  std::vector<int32_t> sizes(word[3]);
  double elements = 1;
  for (int32_t& size : sizes) {
    if (input.read(word, 4) != 4 || word[0] > 127) fail("{}: the idx header is damaged", path);
    size = word[0] << 24 | word[1] << 16 | word[2] << 8 | word[3];
    elements *= size;
  }
  const size_t start = bytes.size();
  for (size_t got = kChunk; got == kChunk;) {
    bytes.resize(bytes.size() + kChunk);
    got = input.read(&bytes[bytes.size() - kChunk], kChunk);
    bytes.resize(bytes.size() - kChunk + got);
  }
  if (static_cast<double>(bytes.size() - start) != elements) {
    fail("{}: the header announces {:.0f} bytes, but {} follow", path, elements,
         bytes.size() - start);
  }
  return sizes;
}

// train-images-idx3-ubyte has its labels in train-labels-idx1-ubyte. Empty for other names.
std::string labels_path(const std::string& images) {
  std::string name = std::filesystem::path(images).filename();
  const size_t word = name.rfind("images"), sizes = name.rfind("idx");
  if (word == name.npos) return "";
  if (sizes != name.npos && (name[sizes + 3] == '3' || name[sizes + 3] == '4')) {
    name[sizes + 3] = '1';
  }
  return std::filesystem::path(images).replace_filename(name.replace(word, 6, "labels"));
}

void read_labels(const std::string& images_path, int32_t images, Labels& labels) {
  const std::string path = labels_path(images_path);
  if (!labels.expected(std::filesystem::exists(path))) return;
  if (path.empty()) {
    fail("{}: name it like train-images-idx3-ubyte, with train-labels-idx1-ubyte beside it",
         images_path);
  }
  std::vector<uint8_t> bytes;
  if (read_idx_file(path, bytes) != std::vector<int32_t>{images}) {
    fail("{}: expected one label for each of the {} images of {}", path, images, images_path);
  }
  for (const uint8_t label : bytes) labels.add(label, path);
}

class ImageBytes final : public ImageDataset {
 public:
  ImageBytes(DataSettings& settings, const ImageShape& stored, Labels labels,
             std::vector<uint8_t> bytes)
      : ImageDataset(settings, stored, std::move(labels)),
        stored_(stored),
        bytes_(std::move(bytes)) {}

  int size() const override { return checked_count(bytes_.size() / stored_.size()); }

 private:
  Picture picture(int sample) const override {
    return {stored_, &bytes_[static_cast<size_t>(sample) * stored_.size()], nullptr};
  }

  ImageShape stored_;
  std::vector<uint8_t> bytes_;
};

}  // namespace

std::unique_ptr<Dataset> read_idx(Paths paths, DataSettings& settings, Targets targets) {
  std::vector<uint8_t> bytes;
  ImageShape stored;
  Labels labels(targets);
  for (const std::string& path : paths) {
    const size_t before = bytes.size();
    std::vector<int32_t> sizes = read_idx_file(path, bytes);
    if (sizes.size() == 3) sizes.push_back(1);
    if (sizes.size() != 4) fail("{}: this is not a file of images; labels are found by name", path);
    require_samples(path, bytes.size() - before);
    checked_count((bytes.size() - before) / sizes[0]);
    const ImageShape shape{sizes[1], sizes[2], sizes[3]};
    if (before == 0) stored = shape;
    if (!(shape == stored)) fail("{}: the images have another shape than in {}", path, paths[0]);
    if (given_image_shape(settings).value_or(shape).maps != shape.maps) {
      fail("{}: the images have {} maps, but {} is wanted", path, shape.maps, settings.image_shape);
    }
    read_labels(path, sizes[0], labels);
  }
  return std::make_unique<ImageBytes>(settings, stored, std::move(labels), std::move(bytes));
}

}  // namespace buna
