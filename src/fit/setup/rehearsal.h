// What keeps an adapted model from forgetting. The old text is seldom at hand, so the old model
// writes some of its own, which training mixes in.
#pragma once

#include <cstdint>

#include "fit/setup/base_model.h"
#include "text/corpora/corpus.h"

namespace buna {

// How many tokens it is to write: enough for every epoch to have others, if that takes only a part
// of `time_limit`, which may be 0 for none.
int32_t rehearsed_tokens(const BaseModel& base, double tokens_used, double time_limit);

// Has it write so many, and makes them `share` of every epoch.
void add_rehearsal(const BaseModel& base, int32_t tokens, double share, uint64_t seed, int threads,
                   Corpus& corpus);

}  // namespace buna
