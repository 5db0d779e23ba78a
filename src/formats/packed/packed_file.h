// A whole model as one safetensors file, which is mapped into memory. docs/scoring.md describes it.
#pragma once

#include <string>

#include "formats/training_record.h"
#include "rnnlm/model.h"

namespace buna {

// The model must have a vocabulary.
void write_packed_file(Model model, const std::string& path,
                       const std::optional<TrainingRecord>& training = {});

// Reads only the header, and checks every shape against the others and the file's length.
// Model::verify checks the rest.
Model read_packed_file(const std::string& path);

// Of a safetensors file.
bool is_packed_file(const std::string& path);

}  // namespace buna
