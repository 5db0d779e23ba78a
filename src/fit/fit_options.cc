#include "fit/fit_options.h"

#include <fmt/format.h>

#include "fit/setup/preset.h"
#include "io/fields.h"
#include "io/option_checks.h"

namespace buna {

void FitOptions::add_to(Options& options) {
  options.add_data_file("dev", &dev, "Text that picks the best model; by default some is held out");
  options.add("prose", &prose,
              "The text is as people type it, and may be a folder. It is split into sentences; for "
              "a word model, case and punctuation go, and numbers are spelt out. The model then "
              "reads all text so");
  options.add("running-text", &running_text,
              "Sentences follow each other, up to a blank line or the end of a file. The model "
              "learns to use those before, for rnnlm-rescore --recordings");
  options.add("words", &words,
              "The vocabulary: `word id` lines, such as a recogniser's words.txt or tokens.txt, or "
              "a word a line; by default the text's words");
  options.add("characters", &characters,
              "Every Chinese, Japanese or Korean character is a word. Other words stay whole");
  options.add("subwords", &subwords,
              "A SentencePiece model, such as a recogniser's bpe.model, or a tokenizer.json, such "
              "as Whisper's. Its pieces are the vocabulary. The text stays in words");
  options.add("min-count", &vocabulary.min_count, "Leave rarer words out of the vocabulary");
  options.add("max-words", &vocabulary.max_size, "Limits the vocabulary; 0 is no limit");
  options.add("weights", &weights,
              "How often each TEXT is seen in an epoch, such as 1,0.5,3; by default once");
  options.add("preset", &preset,
              "auto fits the network to the text and --time-limit; small, medium and large are "
              "plain LSTMs of set sizes");
  options.add("kaldi-compatible", &kaldi_compatible,
              "False lets auto choose a better network, which Kaldi and Vosk cannot load");
  options.add("xconfig", &xconfig, "The network, in place of the preset's");
  options.add("init", &init,
              "A model to adapt: Buna's, Kaldi's or packed. The text's new words are added");
  options.add("rehearse", &rehearse,
              "With --init, this share of every epoch is text that the old model writes, which "
              "keeps it from forgetting; by default 0.3");
  options.add("freeze", &freeze,
              "Parts that are not trained, between commas: embedding, network, or the names of "
              "layers and components, with * and ?");
  options.add("reverse", &reverse, "Train a backward model, which reads sentences from their end");
  options.add("epochs", &epochs,
              "Passes over the text; by default 10, or with --time-limit as many as fit, up to 30; "
              "3 with --init");
  options.add("time-limit", &time_limit,
              "Seconds for the whole run; the schedule fits itself to them");
  options.add("resume", &resume, "Go on from the directory's checkpoint, if it has one");
  options.add("seed", &seed, "Of the initial model, the shuffling, the samples and dropout");
  learners.add_to(options);
  options.add("max-rollbacks", &max_rollbacks,
              "How often a run that diverges goes back to its checkpoint with a lower rate");
  options.add(
      "async-count", &async_count,
      "Under mpirun or srun, 0 splits every minibatch among the ranks. Otherwise rank 0 is a "
      "master, and the others bring it their gradients after so many minibatches");
  options.add("async-in-order", &async_in_order,
              "The master takes the gradients in turn. Runs then repeat, but a slow worker holds "
              "up the others");
  options.add("minibatch-size", &minibatch_size, "Words in a minibatch, about; 0 is the preset's");
  options.add("num-samples", &num_samples,
              "Words sampled for each minibatch, besides its own; 0 is the full softmax");
  options.add("dropout", &dropout,
              "Of each layer's inputs. All dropout is off in the first epoch, and then rises "
              "towards its proportion");
  options.add("sequence-dropout", &sequence_dropout, "Dropout with one mask for a sentence");
  options.add("word-dropout", &word_dropout, "Of whole input words");
  options.add("weight-dropout", &weight_dropout, "Of the recurrent weights");
  options.add("dropout-epochs", &dropout_epochs,
              "The time constant of that rise; 0 is full dropout from the start");
  options.add("activation-penalty", &activation_penalty,
              "On the mean square of the last recurrent layer's output");
  options.add("temporal-penalty", &temporal_penalty,
              "On the mean square of that output's change from word to word");
  options.add("weight-decay", &weight_decay, "Of the network, times the rate, in each step");
  options.add("embedding-decay", &embedding_decay,
              "Weight decay of the embedding's rows, when they are used");
  options.add("average", &average,
              "The model is the mean of the weights over this last share of the run");
}

void FitOptions::check(const Options& options) const {
  learners.check();
  require_at_least("min-count", static_cast<double>(vocabulary.min_count), 1);
  require_at_least("max-words", vocabulary.max_size, 0);
  if (options.given("epochs")) require_at_least("epochs", epochs, 1e-6);
  if (options.given("time-limit")) require_at_least("time-limit", time_limit, 1e-3);
  require_at_least("max-rollbacks", max_rollbacks, 0);
  require_at_least("async-count", async_count, 0);
  if (async_in_order && async_count == 0) fail("--async-in-order needs --async-count");
  require_fraction("dropout", dropout.value_or(0));
  require_fraction("sequence-dropout", sequence_dropout.value_or(0));
  require_fraction("word-dropout", word_dropout.value_or(0));
  require_fraction("weight-dropout", weight_dropout.value_or(0));
  require_fraction("average", average.value_or(0));
  require_within("rehearse", rehearse.value_or(0), 0, 0.9F);
  if (rehearse && init.empty()) fail("--rehearse needs --init");
  require_at_least("dropout-epochs", dropout_epochs.value_or(0), 0);
  require_at_least("activation-penalty", activation_penalty.value_or(0), 0);
  require_at_least("temporal-penalty", temporal_penalty.value_or(0), 0);
  require_at_least("weight-decay", weight_decay.value_or(0), 0);
  require_at_least("embedding-decay", embedding_decay.value_or(0), 0);
  require_at_least("minibatch-size", minibatch_size.value_or(0), 0);
  require_at_least("num-samples", num_samples.value_or(0), 0);
  constexpr int kMaxMinibatch = 1 << 20;
  if (minibatch_size > kMaxMinibatch) fail("--minibatch-size must be at most {}", kMaxMinibatch);
  check_preset_name(preset);
  text_weights();
  if (!init.empty() && (preset != "auto" || !xconfig.empty())) {
    fail("--init brings its own network, so --preset and --xconfig cannot choose one");
  }
  if (!kaldi_compatible && !(init.empty() && preset == "auto")) {
    fail("--kaldi-compatible=false chooses the network, so it cannot go with --init or --preset");
  }
  if (running_text && reverse) fail("--running-text cannot go with --reverse");
  if (!words.empty() && (vocabulary.min_count > 1 || vocabulary.max_size > 0)) {
    fail("--words fixes the vocabulary, so --min-count and --max-words cannot limit it");
  }
}

std::vector<double> FitOptions::text_weights() const {
  if (weights.empty()) return {};
  constexpr double kLeast = 0.001, kMost = 1000;
  std::vector<double> values;
  for (const std::string_view field : split_at(weights, ',')) {
    const double value = parse_number<double>(trim(field)).value_or(0);
    if (!(value >= kLeast && value <= kMost)) {
      fail("--weights: {} is not a number from {} to {}", in_quotes(field), kLeast, kMost);
    }
    values.push_back(value);
  }
  if (values.size() != texts.size()) {
    fail("--weights needs a number for each of the {} texts, and has {}", texts.size(),
         values.size());
  }
  return values;
}

// Checkpoints hold this text, so an option that is added appears only when it is set.
std::string FitOptions::flags() const {
  std::string text = fmt::format("--seed={} --reverse={} {}", seed, reverse, learners.flags());
  if (!weights.empty()) text += fmt::format(" --weights={}", fmt::join(text_weights(), ","));
  if (prose) text += " --prose";
  if (!kaldi_compatible) text += " --kaldi-compatible=false";
  if (running_text) text += " --running-text";
  if (characters) text += " --characters";
  if (!freeze.empty()) text += " --freeze=" + freeze;
  return text;
}

}  // namespace buna
