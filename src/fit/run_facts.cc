#include "fit/run_facts.h"

#include <fmt/core.h>

#include <filesystem>

#include "formats/model_facts.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

// Anything that is not a path stays as it is.
std::string without_folder(const std::string& name) {
  std::error_code not_a_path;
  if (!fs::exists(name, not_a_path)) return name;
  const fs::path path = fs::path(name).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).filename();
}

}  // namespace

TrainingRecord record_of(const FitOptions& options, const FitData& data) {
  TrainingRecord record;
  record.command = record.bare_command = "rnnlm-fit";
  const auto add = [&](const std::string& flag, const std::string& value) {
    record.command += " " + shell_quote(flag + value);
    record.bare_command += " " + shell_quote(flag + without_folder(value));
  };
  for (const std::string& setting : options.settings) {
    const size_t value = setting.find('=') + 1;
    add(setting.substr(0, value), setting.substr(value));
  }
  for (const std::string& text : options.texts) {
    add("", text);
    record.texts.push_back(without_folder(text));
  }
  add("", options.directory);
  record.sentences = data.corpus.sentence_count();
  record.tokens = data.corpus.token_count();
  return record;
}

RunFacts facts_of(const FitOptions& options, const FitData& data, const Network& network,
                  const Device& device) {
  RunFacts facts{training_facts(record_of(options, data)), layer_facts(network)};
  facts.data.emplace_back(
      "Dev text",
      fmt::format("{}: {} sentences, {} tokens", options.dev.empty() ? "held out" : options.dev,
                  with_commas(data.dev.size()), with_commas(data.dev.tokens())));
  facts.data.emplace_back("Vocabulary", describe_vocabulary(data.corpus.vocabulary()));
  facts.data.emplace_back("Trained on", device.description());
  return facts;
}

}  // namespace buna
