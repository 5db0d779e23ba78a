// A whole model as one safetensors file, which is mapped into memory. docs/scoring.md describes it.
#pragma once

#include <string>

#include "formats/packed/packed_model.h"

namespace buna {

class SafetensorsReader;

// The model must have a vocabulary.
void write_packed_file(const PackedModel& model, const std::string& path);

// Whether `file` says that it is one.
bool is_packed_file(const SafetensorsReader& file);

// Reads only the header, and checks every shape against the others and the file's length.
// PackedModel::verify checks the rest.
PackedModel read_packed_file(const std::string& path);

}  // namespace buna
