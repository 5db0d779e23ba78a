#include "formats/huggingface/weight_files.h"

#include <algorithm>
#include <array>

#include "io/fields.h"
#include "io/json_settings.h"
#include "io/line_reader.h"

namespace buna {
namespace {

constexpr const char* kWholeFile = "model.safetensors";
constexpr const char* kIndexFile = "model.safetensors.index.json";
// Old files hold these constants, which follow from the configuration.
constexpr std::array<std::string_view, 3> kBuffers = {".attn.bias", ".attn.masked_bias",
                                                      ".rotary_emb.inv_freq"};

}  // namespace

std::set<std::string> WeightFiles::file_names(const std::filesystem::path& folder) {
  if (exists(folder / kWholeFile)) return {kWholeFile};
  if (!exists(folder / kIndexFile)) {
    fail(
        "{} has neither {} nor {}. Weights in other formats are not read; transformers' "
        "save_pretrained() converts them",
        folder.string(), kWholeFile, kIndexFile);
  }
  const std::string text = read_text(plain_path(folder / kIndexFile));
  return with_context(folder / kIndexFile, [&] {
    const nlohmann::json root = JsonSettings::parse(text);
    const JsonSettings index(root), map = index.part("weight_map");
    std::set<std::string> names;
    for (const auto& entry : index["weight_map"].items()) {
      const std::string& name = map.text(entry.key().c_str());
      if (name.find('/') != std::string::npos)
        map.refuse(entry.key().c_str(), "is in another folder");
      names.insert(name);
    }
    return names;
  });
}

WeightFiles::WeightFiles(const std::filesystem::path& folder, std::string_view prefix)
    : folder_(folder) {
  for (const std::string& file_name : file_names(folder)) {
    const SafetensorsReader& file = files_.emplace_back(folder / file_name);
    for (const std::string& name : file.names()) {
      const Place place{&file, folder / file_name, name};
      if (places_.emplace(name.substr(starts_with(name, prefix) ? prefix.size() : 0), place).second)
        continue;
      fail("{} has the tensor {} twice", folder_, in_quotes(name));
    }
  }
}

Matrix WeightFiles::take(const std::string& name, const TensorShape& shape) {
  if (!has(name)) fail("{} lacks the tensor {}, which config.json calls for", folder_, name);
  Place& place = places_.at(name);
  if (const TensorShape& stored = place.file->info(place.full_name).shape; stored != shape) {
    fail("{}: {} is {}, but config.json calls for {}", place.path, place.full_name,
         nlohmann::json(stored).dump(), nlohmann::json(shape).dump());
  }
  Matrix values(static_cast<int>(shape.size() == 2 ? shape[0] : 1), static_cast<int>(shape.back()));
  place.file->read_as_floats(place.full_name, shape, values.values().data());
  if (!all_finite(values.view())) fail("{}: {} is not finite", place.path, place.full_name);
  place.taken = true;
  return values;
}

void WeightFiles::finish() const {
  for (const auto& [name, place] : places_) {
    const auto ends_it = [&name = name](std::string_view end) { return ends_with(name, end); };
    if (place.taken || std::any_of(kBuffers.begin(), kBuffers.end(), ends_it)) continue;
    fail("{} has the tensor {}, for which config.json leaves no place", place.path,
         in_quotes(place.full_name));
  }
}

}  // namespace buna
