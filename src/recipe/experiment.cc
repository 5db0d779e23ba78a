#include "recipe/experiment.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "formats/directory/model_directory.h"
#include "formats/kaldi/nnet3_file.h"
#include "io/files/folders.h"
#include "io/line_reader.h"
#include "io/output.h"
#include "recipe/objective_record.h"

namespace buna {
namespace {

namespace fs = std::filesystem;
using std::to_string;

// The number on the first line of `path` that starts with `prefix`.
int32_t read_count(const fs::path& path, std::string_view prefix, std::string_view maker) {
  if (!fs::exists(path)) fail("there is no {}; run {} first", path.string(), maker);
  for (LineReader lines(plain_path(path)); lines.next_nonblank();) {
    const std::string_view line = trim(lines.line());
    if (!starts_with(line, prefix)) continue;
    const auto count = lines.number<int32_t>(line.substr(prefix.size()), "a count");
    if (count < 1) lines.fail("the count must be at least 1");
    return count;
  }
  fail("{} has no line `{}COUNT`", path.string(), prefix);
}

// Makes a link a copy of what it leads to, which training is about to write again.
void detach(const fs::path& link) {
  if (!fs::is_symlink(link)) return;
  if (!fs::exists(link)) {
    fs::remove(link);
    return;
  }
  const fs::path copy = temporary_path(link.parent_path(), "final");
  fs::copy_file(link, copy, fs::copy_options::overwrite_existing);
  fs::rename(copy, link);
}

}  // namespace

Experiment::Experiment(const std::string& path)
    : root_(path), has_features_(fs::exists(root_ / model_file::kWordFeatures)) {
  if (!fs::exists(root_ / model_file::kWords)) {
    fail("there is no {}; run prepare_rnnlm_dir.sh first", (root_ / model_file::kWords).string());
  }
}

fs::path Experiment::embedding(const std::string& name) const {
  return root_ / fmt::format("{}_embedding.{}.mat", has_features_ ? "feat" : "word", name);
}

bool Experiment::has_model(int32_t x) const {
  return fs::exists(network(to_string(x))) && fs::exists(embedding(to_string(x)));
}

fs::path Experiment::dev_metrics(int32_t x) const {
  return root_ / fmt::format("metrics/dev.{}.json", x);
}

fs::path Experiment::train_metrics(int32_t x, int32_t job) const {
  return root_ / fmt::format("metrics/train.{}.{}.json", x, job);
}

SplitPlan Experiment::splits() const {
  return {read_count(root_ / "text/info/num_splits", "", "prepare_rnnlm_dir.sh"),
          read_count(root_ / "text/info/num_repeats", "", "prepare_rnnlm_dir.sh")};
}

int32_t Experiment::iteration_count() const {
  return read_count(root_ / "info.txt", "num_iters=", "train_rnnlm.sh");
}

std::vector<int32_t> Experiment::restart_from(int32_t first) const {
  if (!has_model(first)) {
    fail("cannot start from model {}: {} or {} is missing", first,
         network(to_string(first)).string(), embedding(to_string(first)).string());
  }
  for (const fs::path& link : {network("final"), embedding("final")}) detach(link);
  fs::create_directories(root_ / "metrics");
  for (const fs::directory_entry& entry : fs::directory_iterator(root_ / "metrics")) {
    const std::string name = entry.path().filename();
    const std::vector<std::string_view> parts = split_at(name, '.');
    if (parts.size() > 2 && parse_number<int32_t>(parts[1]) >= first) fs::remove(entry);
  }
  remove_temporaries(root_);
  remove_temporaries(root_ / "metrics");
  std::vector<int32_t> unscored;
  for (int32_t x = 1; x < first; ++x) {
    if (has_model(x) && !fs::exists(dev_metrics(x))) unscored.push_back(x);
  }
  return unscored;
}

double Experiment::dev_log_probability(int32_t x) const {
  if (!fs::exists(dev_metrics(x))) return std::nan("");
  return ObjectiveRecord::read(dev_metrics(x)).log_probability;
}

double Experiment::train_log_probability(int32_t x) const {
  double words = 0, sum = 0;
  for (int32_t job = 1; fs::exists(train_metrics(x, job)); ++job) {
    const ObjectiveRecord record = ObjectiveRecord::read(train_metrics(x, job));
    words += record.words;
    sum += record.words * record.log_probability;
  }
  return words > 0 ? sum / words : std::nan("");
}

std::vector<int32_t> Experiment::ranked_models() const {
  std::vector<std::pair<double, int32_t>> costs;
  for (int32_t x = iteration_count(); x > 0; --x) {
    if (!has_model(x)) continue;
    const double cost = -dev_log_probability(x);
    if (std::isfinite(cost)) costs.emplace_back(cost, x);
  }
  std::sort(costs.begin(), costs.end());
  std::vector<int32_t> models(costs.size());
  std::transform(costs.begin(), costs.end(), models.begin(), [](auto& c) { return c.second; });
  return models;
}

int32_t Experiment::best_model() const {
  const std::vector<int32_t> models = ranked_models();
  if (models.empty()) {
    fail("no trained model has a score in {}; train_rnnlm.sh --stage {} scores those that exist",
         (root_ / "metrics").string(), iteration_count());
  }
  return models.front();
}

void Experiment::clean_up(Keep keep, int32_t count) const {
  if (count < 1) fail("at least one model must be kept, not {}", count);
  std::vector<int32_t> models = ranked_models();
  if (models.empty()) return;
  const int32_t best = models.front(), latest = *std::max_element(models.begin(), models.end());
  if (keep == Keep::kLatest) std::sort(models.begin(), models.end(), std::greater<>());
  for (size_t i = count; i < models.size(); ++i) {
    const std::string name = to_string(models[i]);
    std::error_code no_final_model;
    const bool is_final = fs::equivalent(network(name), network("final"), no_final_model);
    if (models[i] == best || models[i] == latest || is_final) continue;
    fs::remove(network(name));
    fs::remove(embedding(name));
  }
}

std::string Experiment::finish() const {
  const int32_t best = best_model(), count = iteration_count();
  std::string train = "Train objf: ", dev = "Dev objf:   ";
  for (int32_t x = 1; x < count; ++x) {
    train += fmt::format("{:.2f} ", train_log_probability(x));
    dev += fmt::format("{:.2f} ", dev_log_probability(x));
  }
  write_file(plain_path(root_ / "report.txt"), fmt::format("{}\n{}\n", train, dev));

  // Readers take the network for the sign of a finished model, and prefer a word embedding.
  for (const char* file :
       {model_file::kNetwork, model_file::kWordEmbedding, model_file::kFeatureEmbedding}) {
    fs::remove(root_ / file);
  }
  fs::create_symlink(embedding(to_string(best)).filename(), embedding("final"));
  fs::create_symlink(network(to_string(best)).filename(), network("final"));
  return fmt::format("The best of {} models is {}, with a dev perplexity of {:.2f}\n", count, best,
                     std::exp(-dev_log_probability(best)));
}

std::string Experiment::progress(int32_t x) const {
  const Network before = read_nnet3(plain_path(network(to_string(x - 1))));
  const Network after = read_nnet3(plain_path(network(to_string(x))));
  const auto old_components = before.parameters(), components = after.parameters();
  std::string text =
      fmt::format("{:<28}{:>12}{:>12}{:>12}\n", "component", "norm", "change", "relative");
  for (size_t c = 0; c < components.size(); ++c) {
    const std::vector<float>& values = components[c]->values.values();
    if (c >= old_components.size() || old_components[c]->values.values().size() != values.size()) {
      fail("models {} and {} of {} differ in shape", x - 1, x, root_.string());
    }
    double squares = 0, squared_change = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const double value = values[i], change = value - old_components[c]->values.values()[i];
      squares += value * value;
      squared_change += change * change;
    }
    text += fmt::format("{:<28}{:>12.4g}{:>12.4g}{:>12.4g}\n", components[c]->name,
                        std::sqrt(squares), std::sqrt(squared_change),
                        squares > 0 ? std::sqrt(squared_change / squares) : 0);
  }
  return text;
}

}  // namespace buna
