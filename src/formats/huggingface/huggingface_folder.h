// A pretrained causal model as Hugging Face stores it: config.json, safetensors and tokenizer.json.
#pragma once

#include <string>

#include "rnnlm/model.h"

namespace buna {

bool is_huggingface_folder(const std::string& path);

// Its network is packed.
Model read_huggingface_folder(const std::string& path);

}  // namespace buna
