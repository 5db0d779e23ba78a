#include "rnnlm/fit/fit_options.h"

#include "io/option_checks.h"
#include "learn/learner.h"

namespace buna {

void FitOptions::add_to(Options& options) {
  options.add("dev", &dev, "Text that picks the best model; by default some is held out");
  options.add("words", &words,
              "The vocabulary: `word id` lines or a word a line; by default the text's words");
  options.add("min-count", &vocabulary.min_count, "Leave rarer words out of the vocabulary");
  options.add("max-words", &vocabulary.max_size, "Limits the vocabulary; 0 is no limit");
  options.add("xconfig", &xconfig, "The network; by default one LSTM layer of 256 cells");
  options.add("reverse", &reverse, "Train a backward model, which reads sentences from their end");
  options.add("epochs", &epochs,
              "Passes over the text; by default 10, or with --time-limit as many as fit, up to 30");
  options.add("time-limit", &time_limit,
              "Seconds for the whole run; the schedule fits itself to them");
  options.add("resume", &resume, "Go on from the directory's checkpoint, if it has one");
  options.add("seed", &seed, "Of the initial model, the shuffling, the samples and dropout");
  options.add("learner", &learner, "One of " + learner_names());
  options.add("learning-rate", &learning_rate, "The peak rate; 0 is the learner's default");
  options.add("dropout", &dropout,
              "The proportion that dropout approaches; it is off in the first epoch");
  options.add("minibatch-size", &minibatch_size,
              "Words in a minibatch, about; 0 is 2048, or less for a small text");
  options.add("num-samples", &num_samples,
              "Words sampled for each minibatch, besides its own; 0 is the full softmax");
}

void FitOptions::check(const Options& options) const {
  parse_learner(learner);
  require_at_least("min-count", static_cast<double>(vocabulary.min_count), 1);
  require_at_least("max-words", vocabulary.max_size, 0);
  if (options.given("epochs")) require_at_least("epochs", epochs, 1e-6);
  if (options.given("time-limit")) require_at_least("time-limit", time_limit, 1e-3);
  require_at_least("learning-rate", learning_rate, 0);
  require_fraction("dropout", dropout);
  require_at_least("minibatch-size", minibatch_size, 0);
  require_at_least("num-samples", num_samples, 0);
  constexpr int kMaxMinibatch = 1 << 20;
  if (minibatch_size > kMaxMinibatch) fail("--minibatch-size must be at most {}", kMaxMinibatch);
  if (!words.empty() && (vocabulary.min_count > 1 || vocabulary.max_size > 0)) {
    fail("--words fixes the vocabulary, so --min-count and --max-words cannot limit it");
  }
}

std::string FitOptions::recipe() const {
  return fmt::format(
      "--seed={} --reverse={} --learner={} --learning-rate={} --dropout={} --minibatch-size={} "
      "--num-samples={}",
      seed, reverse, learner, learning_rate, dropout, minibatch_size, num_samples);
}

}  // namespace buna
