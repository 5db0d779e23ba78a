#include "formats/training_record.h"

#include <filesystem>

#include "formats/directory/model_description.h"
#include "formats/directory/model_directory.h"
#include "io/json_settings.h"
#include "io/json_values.h"
#include "io/line_reader.h"
#include "io/safetensors.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

template <typename Record, typename Visit>
void for_fields(Record& record, const Visit& visit) {
  visit("command", record.command);
  visit("bare_command", record.bare_command);
  visit("texts", record.texts);
  visit("sentences", record.sentences);
  visit("tokens", record.tokens);
  visit("epochs", record.epochs);
  visit("dev_perplexity", record.dev_perplexity);
}

TrainingRecord parse_record(const std::string& path, const std::string& text) {
  try {
    const nlohmann::json json = with_context(path, [&] { return JsonSettings::parse(text); });
    readable_json_version(path, json, TrainingRecord::kVersion);
    TrainingRecord record;
    for_fields(record, [&](const char* key, auto& field) {
      if (!get_exactly(json.at(key), field)) fail("{} is damaged: {} is out of range", path, key);
    });
    return record;
  } catch (const nlohmann::json::exception& error) {
    fail("{} is damaged: {}", path, error.what());
  }
}

}  // namespace

std::optional<TrainingRecord> TrainingRecord::of_model(const std::string& path) {
  if (is_safetensors_file(path)) {
    const SafetensorsReader file(path);
    if (file.metadata().count(kMetadataKey) == 0) return std::nullopt;
    return parse_record(path, file.metadata(kMetadataKey));
  }
  const fs::path own = fs::path(path) / model_file::kTraining;
  const fs::path described = fs::path(path) / model_file::kDescription;
  if (!fs::exists(described)) return std::nullopt;
  TrainingRecord record;
  if (fs::exists(own)) record = parse_record(own, read_text(plain_path(own)));
  const ModelDescription description = ModelDescription::read(described);
  record.epochs = description.epochs;
  record.dev_perplexity = description.dev_perplexity;
  return record;
}

std::string TrainingRecord::json() const {
  nlohmann::ordered_json json = {{"version", kVersion}};
  for_fields(*this, [&](const char* key, const auto& field) { json[key] = field; });
  // A file's name need not be UTF-8.
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

TrainingRecord TrainingRecord::without_folders() const {
  TrainingRecord bare = *this;
  bare.command = bare_command;
  return bare;
}

}  // namespace buna
