// A model as the folder rnnlm/ of a Vosk model.
#pragma once

#include <string>

namespace buna {

// `model_path` is a model's directory. `words` is the word list of the recogniser's graph, whose
// ids the export takes, or empty to keep the model's own.
void export_vosk(const std::string& model_path, const std::string& words,
                 const std::string& folder);

}  // namespace buna
