// All that rnnlm-fit needs to go on as if it had never stopped, in one safetensors file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fit/batch_stream.h"
#include "fit/setup/preset.h"
#include "learn/training_state.h"
#include "matrix/device.h"

namespace buna {

struct FitProgress {
  int64_t step = 0;
  int64_t tokens = 0;
  StreamPosition position;  // of the next minibatch
  double seconds = 0;       // of all runs so far
  double seconds_trained = 0;
  // Where the last evaluation was.
  int64_t evaluated_tokens = 0;
  double evaluation_seconds = 0;
  ObjectiveSums sums;           // since then
  std::string metrics, curves;  // the lines of metrics.jsonl and curves.jsonl
  int64_t rollbacks = 0;
  int64_t averaged = 0;  // how many times the weights have been added to their mean
};

// What a run was given, by the name that an error should use for it.
using FitInputs = std::vector<std::pair<std::string, std::string>>;

// Replaces the file at once, and returns when it is on the disk.
void write_checkpoint(const std::string& path, const FitInputs& inputs, const Recipe& recipe,
                      const FitProgress& progress, Device& device, const TrainingState& state);

// These refuse a checkpoint from a newer release.
Recipe read_checkpoint_recipe(const std::string& path);
// Nothing unless it was written on a GPU.
std::optional<std::string> read_checkpoint_gpu_paths(const std::string& path);
// Overwrites `state`. Refuses a checkpoint that was made from other inputs or with another recipe.
FitProgress read_checkpoint(const std::string& path, const FitInputs& inputs, const Recipe& recipe,
                            Device& device, const TrainingState& state);

}  // namespace buna
