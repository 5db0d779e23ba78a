// A whole model as one safetensors file, which is mapped into memory. docs/scoring.md describes it.
#pragma once

#include <string>

#include "rnnlm/scorer/packed_model.h"

namespace buna {

// The model must have a vocabulary.
void write_packed_file(const PackedModel& model, const std::string& path);

// Reads only the header, and checks every shape against the others and the file's length.
PackedModel read_packed_file(const std::string& path);

}  // namespace buna
