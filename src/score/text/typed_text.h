#pragma once

#include "score/text/text_scoring.h"

namespace buna {

// As score_text(), for a pretrained model: a line is tokenized as it stands, and has no end term.
void score_typed_text(const ScoringModel& model, const TextScoringOptions& options,
                      const FileName& text, Output& out);

}  // namespace buna
