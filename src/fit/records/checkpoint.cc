#include "fit/records/checkpoint.h"

#include <algorithm>

#include "base/error.h"
#include "io/fields.h"
#include "io/safetensors.h"

namespace buna {
namespace {

constexpr const char* kFormat = "buna-checkpoint";
constexpr int kVersion = 3;
constexpr const char* kGpuPathsKey = "gpu_paths";

// Calls visit(name, field) on each number.
template <typename Progress, typename Visit>
void for_numbers(Progress& p, int version, const Visit& visit) {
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
  if (version < 2) return;
  visit("rollbacks", p.rollbacks);
  visit("averaged", p.averaged);
}

// A checkpoint's texts as the present version has them.
class Header {
 public:
  Header(const SafetensorsReader& reader, const std::string& path)
      : reader_(reader), version_(reader.version(kFormat, kVersion, "a checkpoint of rnnlm-fit")) {
    reader.verify();
    with_context(path, [&] {
      recipe_.read_flags(version_ == 1 ? old_options().second : reader.metadata("recipe"));
    });
    if (version_ > 1) recipe_.xconfig = reader.metadata("xconfig");
  }

  int version() const { return version_; }
  const Recipe& recipe() const { return recipe_; }
  std::string curves() const { return version_ == 1 ? "" : reader_.metadata("curves"); }

  std::string input(const std::string& name) const {
    if (version_ == 1 && name == "options") return old_options().first;
    if (version_ == 1 && name == "--init") return "";
    return reader_.metadata("input." + name);
  }

 private:
  // Version 1 has its recipe at the end of its options.
  std::pair<std::string, std::string> old_options() const {
    const std::string& both = reader_.metadata("input.options");
    const size_t cut = std::min(both.find(" --dropout="), both.size());
    return {both.substr(0, cut), both.substr(cut)};
  }

  const SafetensorsReader& reader_;
  int version_;
  Recipe recipe_;
};

}  // namespace

void write_checkpoint(const std::string& path, const FitInputs& inputs, const Recipe& recipe,
                      const FitProgress& progress, Device& device, const TrainingState& state) {
  SafetensorsWriter writer;
  writer.set_metadata("format", kFormat);
  writer.set_metadata("version", std::to_string(kVersion));
  writer.set_metadata("metrics", progress.metrics);
  writer.set_metadata("curves", progress.curves);
  writer.set_metadata("recipe", recipe.flags());
  writer.set_metadata("xconfig", recipe.xconfig);
  if (!device.traits().card.empty()) writer.set_metadata(kGpuPathsKey, device.traits().fast_paths);
  for (const auto& [name, value] : inputs) writer.set_metadata("input." + name, value);
  for_numbers(progress, kVersion,
              [&](const char* name, const auto& field) { writer.add(name, {1}, &field); });
  for (size_t i = 0; i < state.views.size(); ++i) {
    const View view = state.views[i];
    if (view.empty()) continue;
    writer.add_deferred<float>(state.names[i], {view.rows, view.cols},
                               [&device, view](float* room) {
                                 device.download({room, view.rows, view.cols, view.cols}, view);
                               });
  }
  writer.write(path);
}

Recipe read_checkpoint_recipe(const std::string& path) {
  const SafetensorsReader reader(path);
  return Header(reader, path).recipe();
}

std::optional<std::string> read_checkpoint_gpu_paths(const std::string& path) {
  const SafetensorsReader reader(path);
  if (reader.metadata().count(kGpuPathsKey) == 0) return std::nullopt;
  reader.verify();
  return reader.metadata(kGpuPathsKey);
}

FitProgress read_checkpoint(const std::string& path, const FitInputs& inputs, const Recipe& recipe,
                            Device& device, const TrainingState& state) {
  const SafetensorsReader reader(path);
  const Header header(reader, path);
  const auto require_same = [&](std::string_view name, const std::string& then,
                                const std::string& now) {
    if (then == now) return;
    fail("cannot resume from {}, which was made with other {} (then: {}; now: {})", path, name,
         then, now);
  };
  for (const auto& [name, value] : inputs) require_same(name, header.input(name), value);
  require_same("options", header.recipe().flags(), recipe.flags());

  FitProgress progress;
  progress.metrics = reader.metadata("metrics");
  progress.curves = header.curves();
  for_numbers(progress, header.version(), [&](const char* name, auto& field) {
    constexpr double kLargestCount = 1e18;
    reader.read(name, {1}, &field);
    if (starts_with(name, "sums.") || (field >= 0 && field <= kLargestCount)) return;
    fail("{} is damaged: its {} is {}", path, name, field);
  });
  for (size_t i = 0; i < state.views.size(); ++i) {
    const View view = state.views[i];
    if (view.empty()) continue;
    Matrix values(view.rows, view.cols);
    const std::string name = header.version() < 3 ? fmt::format("state.{}", i) : state.names[i];
    reader.read(name, {view.rows, view.cols}, values.values().data());
    if (!all_finite(values.view())) fail("{} is damaged: it holds inf or nan", path);
    device.upload(view, values.view());
  }
  return progress;
}

}  // namespace buna
