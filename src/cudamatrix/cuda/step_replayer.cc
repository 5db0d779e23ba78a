#include "cudamatrix/cuda/step_replayer.h"

#include <algorithm>
#include <exception>

#include "base/log.h"
#include "cudamatrix/cuda/status.h"

namespace buna::gpu {
namespace {

// Enough for batches of every length up to 128 steps, which ranks' exchanges cut into several runs.
constexpr size_t kMostKnownSteps = 1024;

}  // namespace

void StepReplayer::run(Span<const Operation> operations) {
  back_end_.begin_step();
  if (!enabled_ || operations.empty()) return run_plainly(operations);
  signature_.clear();
  for (const Operation& operation : operations) signature_.add_operation(operation);
  const auto found = captured_.find(signature_.bytes());
  if (found == captured_.end() && seen_once_.erase(signature_.bytes()) == 0) {
    add(seen_once_);
    return run_plainly(operations);
  }
  KnownStep& step = found == captured_.end() ? add(captured_) : found->second;
  step.last_use = ++clock_;
  if (step.graph && step.releases == back_end_.releases()) {
    ++replays_;
  } else {
    try {
      capture(operations, step);
    } catch (const Error& error) {
      BUNA_WARN("A step could not be captured as a graph, so steps run plainly: {}", error.what());
      cudaGetLastError();  // or a later call would report it
      back_end_.forget_step();
      enabled_ = false;
      return run_plainly(operations);
    }
  }
  BUNA_CUDA_CALL(cudaGraphLaunch, step.graph.get(), back_end_.stream().handle());
}

void StepReplayer::run_plainly(Span<const Operation> operations) {
  back_end_.run_all(operations);
  back_end_.end_step();
}

void StepReplayer::capture(Span<const Operation> operations, KnownStep& step) {
  cudaStream_t stream = back_end_.stream().handle();
  step.graph.reset();
  BUNA_CUDA_CALL(cudaStreamBeginCapture, stream, cudaStreamCaptureModeThreadLocal);
  std::exception_ptr failure;
  try {
    run_plainly(operations);
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t graph = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream, &graph);
  const Owned<cudaGraph_t> owned(graph, cudaGraphDestroy);
  if (failure) std::rethrow_exception(failure);
  check(status, "cudaStreamEndCapture");
  cudaGraphExec_t executable = nullptr;
  BUNA_CUDA_CALL(cudaGraphInstantiate, &executable, graph, 0);
  step.graph.reset(executable);
  step.releases = back_end_.releases();
}

// In the place of the oldest, if there is no room.
StepReplayer::KnownStep& StepReplayer::add(KnownSteps& steps) {
  if (steps.size() == kMostKnownSteps) {
    steps.erase(std::min_element(steps.begin(), steps.end(), [](const auto& a, const auto& b) {
      return a.second.last_use < b.second.last_use;
    }));
  }
  KnownStep& step = steps[signature_.bytes()];
  step.last_use = ++clock_;
  return step;
}

}  // namespace buna::gpu
