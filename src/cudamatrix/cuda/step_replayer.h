// Replays runs of operations as CUDA graphs.
//
// If the same operations with the same arguments have been captured, their graph is launched; so a
// graph cannot go stale, and no caller names one. A new run goes plainly, which lets the scratch
// arrays grow, and is captured when it comes again.
#pragma once

#include <string>
#include <unordered_map>

#include "cudamatrix/cuda/back_end.h"
#include "cudamatrix/cuda/step_signature.h"

namespace buna::gpu {

class StepReplayer {
 public:
  // Unless it is `enabled`, and once a capture has failed, every run goes plainly.
  StepReplayer(BackEnd& back_end, bool enabled) : back_end_(back_end), enabled_(enabled) {}

  void run(Span<const Operation> operations);
  int64_t replays() const { return replays_; }

 private:
  struct KnownStep {
    Owned<cudaGraphExec_t> graph{nullptr, cudaGraphExecDestroy};
    int64_t releases = 0;  // when it was captured
    int64_t last_use = 0;
  };
  using KnownSteps = std::unordered_map<std::string, KnownStep>;  // by signature

  void run_plainly(Span<const Operation> operations);
  void capture(Span<const Operation> operations, KnownStep& step);
  KnownStep& add(KnownSteps& steps);

  BackEnd& back_end_;
  bool enabled_;
  StepSignature signature_;
  // Apart, so that runs that never come again do not push graphs out.
  KnownSteps seen_once_, captured_;
  int64_t clock_ = 0, replays_ = 0;
};

}  // namespace buna::gpu
