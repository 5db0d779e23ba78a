// What a model is, in words: for rnnlm-info and report.html.
#pragma once

#include <string>

#include "formats/training_record.h"
#include "io/html_page.h"
#include "rnnlm/model.h"

namespace buna {

// With commas between the thousands.
std::string with_commas(int64_t number);

std::string describe_vocabulary(const Vocabulary& vocabulary);
// Its layers by name.
Facts layer_facts(const Network& network);
// The command and the text.
Facts training_facts(const TrainingRecord& record);

// `path` is what read_model() takes, or an ARPA file. Reads and verifies all of it.
Facts model_facts(const std::string& path);

}  // namespace buna
