#include "rnnlm/fit/checkpoint.h"

#include "base/error.h"
#include "io/fields.h"
#include "io/safetensors.h"

namespace buna {
namespace {

constexpr const char* kFormat = "buna-checkpoint";
constexpr int kVersion = 1;

// Calls visit(name, field) on each number.
template <typename Progress, typename Visit>
void for_numbers(Progress& p, const Visit& visit) {
  visit("step", p.step);
  visit("tokens", p.tokens);
  visit("epoch", p.position.epoch);
  visit("window", p.position.window);
  visit("batch", p.position.batch);
  visit("seconds", p.seconds);
  visit("seconds_trained", p.seconds_trained);
  visit("evaluated_tokens", p.evaluated_tokens);
  visit("evaluation_seconds", p.evaluation_seconds);
  visit("sums.weight", p.sums.weight);
  visit("sums.target_score", p.sums.target_score);
  visit("sums.log_normalizer", p.sums.log_normalizer);
}

std::string state_name(size_t index) { return fmt::format("state.{}", index); }

}  // namespace

void write_checkpoint(const std::string& path, const FitInputs& inputs, const FitProgress& progress,
                      Device& device, const std::vector<View>& state) {
  SafetensorsWriter writer;
  writer.set_metadata("format", kFormat);
  writer.set_metadata("version", std::to_string(kVersion));
  writer.set_metadata("metrics", progress.metrics);
  for (const auto& [name, value] : inputs) writer.set_metadata("input." + name, value);
  for_numbers(progress,
              [&](const char* name, const auto& field) { writer.add(name, {1}, &field); });
  for (size_t i = 0; i < state.size(); ++i) {
    const View view = state[i];
    if (view.empty()) continue;
    writer.add_deferred<float>(state_name(i), {view.rows, view.cols}, [&device, view](float* room) {
      device.download({room, view.rows, view.cols, view.cols}, view);
    });
  }
  writer.write(path);
}

FitProgress read_checkpoint(const std::string& path, const FitInputs& inputs, Device& device,
                            const std::vector<View>& state) {
  const SafetensorsReader reader(path);
  if (reader.metadata("format") != kFormat) fail("{} is not a checkpoint of rnnlm-fit", path);
  if (const std::string& version = reader.metadata("version");
      parse_number<int>(version) != kVersion) {
    fail("{} has format version {}, and this release reads up to {}; use a newer Buna", path,
         version, kVersion);
  }
  for (const auto& [name, value] : inputs) {
    const std::string& stored = reader.metadata("input." + name);
    if (stored == value) continue;
    fail("cannot resume from {}, which was made with other {} (then: {}; now: {})", path, name,
         stored, value);
  }

  FitProgress progress;
  progress.metrics = reader.metadata("metrics");
  for_numbers(progress, [&](const char* name, auto& field) { reader.read(name, {1}, &field); });
  for (size_t i = 0; i < state.size(); ++i) {
    if (state[i].empty()) continue;
    Matrix values(state[i].rows, state[i].cols);
    reader.read(state_name(i), {values.rows(), values.cols()}, values.values().data());
    if (!all_finite(values.view())) fail("{} is damaged: it holds inf or nan", path);
    device.upload(state[i], values.view());
  }
  return progress;
}

}  // namespace buna
