#pragma once

#include "base/error.h"
#include "nnet/layer_kind.h"

namespace buna {

// A kind that comes only with a pretrained model. No xconfig line makes it, and it has no passes
// over whole sequences.
struct ScoringOnlyKind : LayerKind {
  std::vector<Tensor> configure(XconfigLine& /*line*/) final { refuse(); }
  std::unique_ptr<SequenceLayer> for_sequences(SequenceParts&& /*parts*/) const final { refuse(); }

 private:
  [[noreturn]] void refuse() const {
    fail("a layer of the kind {} can score, but cannot be trained", names().stored);
  }
};

}  // namespace buna
