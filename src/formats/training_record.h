#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace buna {

// How a model was made, for people to read; no score depends on it. A directory has it in
// training.json, and a packed file in its metadata.
struct TrainingRecord {
  static constexpr int kVersion = 1;
  static constexpr const char* kMetadataKey = "training";

  std::string command;
  // These name files without their folders, and so may go along with a model that is given away.
  std::string bare_command;
  std::vector<std::string> texts;
  int64_t sentences = 0, tokens = 0;
  double epochs = 0, dev_perplexity = 0;  // 0 if they are not known

  // Of a directory or a packed file, if it has one. That of a directory takes the last two numbers
  // from model.json.
  static std::optional<TrainingRecord> of_model(const std::string& path);
  std::string json() const;
  TrainingRecord without_folders() const;
};

}  // namespace buna
