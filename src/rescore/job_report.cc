#include "rescore/job_report.h"

#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "rescore/lists/list_chooser.h"

namespace buna {
namespace {

// No recogniser is so bad that its closest hypotheses have only a tenth of the words right.
bool is_unrelated(const ErrorCounts& oracle) {
  constexpr int64_t kConclusiveWords = 20;
  const int64_t right = oracle.words - oracle.substitutions - oracle.deletions;
  return oracle.substitutions >= kConclusiveWords && 10 * right < oracle.words;
}

}  // namespace

ErrorTally& ErrorTally::operator+=(const ErrorTally& other) {
  utterances += other.utterances;
  with_reference += other.with_reference;
  before += other.before;
  after += other.after;
  oracle += other.oracle;
  confidences += other.confidences;
  return *this;
}

JobReport::JobReport(const RescoringJob& job) : job_(job), changes_(job.comparison) {
  if (!job.reference.empty()) references_.emplace(plain_path(job.reference));
  if (!job.write_config.empty()) config_.emplace(plain_path(job.write_config));
  if (!job.report.empty()) page_.emplace(plain_path(job.report));
}

void JobReport::add_change(const Change& change) {
  if (page_) changes_.add(change, references_ ? references_->find(change.key) : nullptr);
}

void JobReport::note_tuning(std::vector<std::string> flags,
                            std::optional<ErrorCounts> cross_validated) {
  flags_ = std::move(flags);
  cross_validated_ = cross_validated;
}

std::string JobReport::text() const {
  if (!references_) return "";
  const std::string& name = references_->name();
  if (total_.with_reference == 0) {
    fail("{} lists none of the utterances; its lines must be `key words...`", name);
  }
  if (is_unrelated(total_.oracle)) {
    fail(
        "{} has hardly a word in common with the hypotheses. Its lines must be `key words...`; for "
        "text without spaces, give --cer",
        name);
  }
  const int64_t unlisted = total_.utterances - total_.with_reference;
  const int64_t absent = references_->size() - total_.with_reference;
  if (unlisted > 0 || absent > 0) {
    BUNA_WARN("The error rates leave out {} utterances that {} lacks, and {} that only it has",
              unlisted, name, absent);
  }
  if (const ConfidenceTally& all = total_.confidences; all.right > 0 && all.right < all.words) {
    BUNA_LOG("The word confidences have a normalised cross-entropy of {:.3f}",
             all.normalised_cross_entropy());
  }
  if (cross_validated_ && cross_validated_->errors() > total_.before.errors()) {
    BUNA_WARN(
        "On utterances that they were not fitted to, tuned weights make more errors than the "
        "recogniser alone. Tune on more speech, or keep the default weights");
  }
  std::string text = fmt::format("before {}\nafter  {}\noracle {}\n", total_.before.summary(),
                                 total_.after.summary(), total_.oracle.summary());
  if (cross_validated_) text += fmt::format("cross-validated {}\n", cross_validated_->summary());
  if (!flags_.empty()) text += fmt::format("{}\n", fmt::join(flags_, " "));
  return text;
}

std::string JobReport::page() const {
  Facts figures;
  Facts facts{{"Command", job_.command},
              {"Utterances", std::to_string(total_.utterances)},
              {"Weights", command_line_of(weights_)}};
  const auto add = [&](const char* name, const ErrorCounts& counts) {
    figures.emplace_back(name, fmt::format("{:.2f}%", counts.percent()));
    facts.emplace_back(name, counts.summary());
  };
  if (references_) {
    add("Errors before", total_.before);
    add("Errors after", total_.after);
    if (cross_validated_) add("Cross-validated", *cross_validated_);
    add("Best possible", total_.oracle);
  }
  return changes_.html(job_.input, figures, facts);
}

void JobReport::close() {
  if (page_) {
    page_->write(page());
    page_->close();
  }
  if (!config_) return;
  config_->print(
      "# Weights for rnnlm-rescore --config, with the models that they were tuned for\n{}\n",
      fmt::join(flags_, "\n"));
  config_->close();
}

}  // namespace buna
