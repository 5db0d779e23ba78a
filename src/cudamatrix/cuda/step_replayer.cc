#include "cudamatrix/cuda/step_replayer.h"

#include <algorithm>
#include <exception>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cudamatrix/cuda/status.h"
#include "cudamatrix/cuda/step_signature.h"
#include "cudamatrix/gpu_collectives.h"
#include "matrix/forwarding_device.h"

namespace buna::gpu {
namespace {

// Enough for batches of every length up to 128 steps, twice over.
constexpr size_t kMostKnownSteps = 256;

class StepReplayer final : public ForwardingDevice {
 public:
  explicit StepReplayer(std::unique_ptr<BackEnd> back_end)
      : ForwardingDevice(*back_end), back_end_(std::move(back_end)) {}

  BackEnd& back_end() const { return *back_end_; }
  Counters counters() const override {
    Counters counters = inner_.counters();
    counters.replayed_steps = replayed_steps_;
    return counters;
  }
  bool replays_steps() const override { return true; }

  // Noted operations may use the memory. What they throw is thrown by the next call that may.
  void release(void* memory, size_t bytes) noexcept override {
    try {
      before_transfer();
    } catch (...) {
      failure_ = std::current_exception();
    }
    inner_.release(memory, bytes);
  }

  void begin_step() override {
    before_transfer();
    inner_.begin_step();
    signature_.clear();
    noting_ = true;
  }

  void end_step() override {
    if (noting_) return run_step();
    before_transfer();
    inner_.end_step();
  }

  void run(const Operation& operation) override {
    if (!noting_) return inner_.run(operation);
    signature_.add_operation(operation);
    noted_.push_back(operation);
  }

  // A step that is interrupted runs plainly.
  void before_transfer() override {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    noting_ = false;
    for (const Operation& operation : std::exchange(noted_, {})) inner_.run(operation);
  }

 private:
  struct KnownStep {
    Owned<cudaGraphExec_t> graph{nullptr, cudaGraphExecDestroy};
    int64_t releases = 0;  // when it was captured
    int64_t last_use = 0;
  };

  void run_step() {
    const auto found = known_.find(signature_.bytes());
    if (found == known_.end()) {
      run_plainly();
      if (known_.size() == kMostKnownSteps) forget_oldest();
      known_[signature_.bytes()].last_use = ++clock_;
      return;
    }
    KnownStep& step = found->second;
    step.last_use = ++clock_;
    if (step.graph && step.releases == back_end_->releases()) {
      ++replayed_steps_;
      noting_ = false;
      noted_.clear();
    } else {
      capture(step);
    }
    BUNA_CUDA_CALL(cudaGraphLaunch, step.graph.get(), back_end_->stream().handle());
  }

  void run_plainly() {
    before_transfer();
    inner_.end_step();
  }

  void capture(KnownStep& step) {
    cudaStream_t stream = back_end_->stream().handle();
    step.graph.reset();
    BUNA_CUDA_CALL(cudaStreamBeginCapture, stream, cudaStreamCaptureModeThreadLocal);
    std::exception_ptr failure;
    try {
      run_plainly();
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
    step.releases = back_end_->releases();
  }

  void forget_oldest() {
    known_.erase(std::min_element(known_.begin(), known_.end(), [](const auto& a, const auto& b) {
      return a.second.last_use < b.second.last_use;
    }));
  }

  std::unique_ptr<BackEnd> back_end_;
  bool noting_ = false;
  std::vector<Operation> noted_;
  StepSignature signature_;
  std::unordered_map<std::string, KnownStep> known_;
  int64_t clock_ = 0, replayed_steps_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<Device> with_step_replay(std::unique_ptr<BackEnd> back_end) {
  return std::make_unique<StepReplayer>(std::move(back_end));
}

BackEnd* back_end_of(Device& device) {
  if (auto* replayer = dynamic_cast<StepReplayer*>(&device)) return &replayer->back_end();
  return dynamic_cast<BackEnd*>(&device);
}

bool is_gpu(Device& device) { return back_end_of(device) != nullptr; }

}  // namespace buna::gpu
