// Streams, events and graphs. Work forms a graph of tasks, and a wait runs only what it must.
#include <algorithm>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "support/cuda_emulator/emulator.h"
#include "support/cuda_emulator/internals.h"

namespace buna::emulator {
namespace {

constexpr size_t kMostPendingTasks = 10000;

using Tasks = std::vector<std::function<void()>>;

struct Node {
  std::function<void()> task;
  std::vector<std::shared_ptr<Node>> earlier;  // the one from another stream last
  bool taken = false;
};

// Appends what `last` waits for, and then itself, but for what has been taken before.
void take(const std::shared_ptr<Node>& last, Tasks& tasks) {
  for (std::vector<std::shared_ptr<Node>> path{last}; !path.empty();) {
    const std::shared_ptr<Node> node = path.back();
    if (node && !node->earlier.empty()) {
      path.push_back(std::move(node->earlier.back()));
      node->earlier.pop_back();
      continue;
    }
    path.pop_back();
    if (node && !std::exchange(node->taken, true) && node->task)
      tasks.push_back(std::move(node->task));
  }
}

std::set<cudaStream_t> streams;
size_t pending_tasks = 0;  // at most
std::string fault;         // unlike a card's, it is forgotten once a wait has reported it
bool fault_reported = true;

struct Capture {
  cudaStream_t origin = nullptr;  // null while there is none
  int number = 0;
  bool spoilt = false;
} capture;

void run(const std::shared_ptr<Node>& last) {
  Tasks tasks;
  take(last, tasks);
  if (tasks.empty()) return;
  allow_device_memory(true);
  for (const auto& task : tasks) {
    try {
      task();
    } catch (const Error& error) {
      if (std::exchange(fault_reported, false)) fault = error.what();
    }
  }
  allow_device_memory(false);
}

cudaError_t wait_for(const std::shared_ptr<Node>& last) {
  if (spoils_capture()) return cudaErrorStreamCaptureInvalidated;
  run(last);
  return std::exchange(fault_reported, true) && !machine().crashed ? cudaSuccess
                                                                   : cudaErrorLaunchFailure;
}

}  // namespace
}  // namespace buna::emulator

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
inline namespace emulated_cuda {

using namespace buna::emulator;

struct CUstream_st {
  std::shared_ptr<Node> queued, captured;  // the last of each; the second only during a capture

  std::shared_ptr<Node>& last() { return captured ? captured : queued; }
  void add(std::function<void()> task, std::shared_ptr<Node> awaited = {}) {
    last() = std::make_shared<Node>(Node{std::move(task), {last(), std::move(awaited)}});
  }
};

struct CUevent_st {
  std::shared_ptr<Node> node;
  int capture = 0;  // in which it was recorded, or 0
};

struct CUgraph_st {
  std::shared_ptr<Tasks> tasks;
};

struct CUgraphExec_st : CUgraph_st {};
// NOLINTEND(readability-identifier-naming)

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  streams.insert(*stream = new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  run(stream->queued);
  streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return wait_for(stream->queued); }

// A fault is left for the next wait on a stream, as it would last on a card.
cudaError_t cudaDeviceSynchronize() {
  if (spoils_capture()) return cudaErrorStreamCaptureInvalidated;
  for (cudaStream_t stream : streams) run(stream->queued);
  pending_tasks = 0;
  return fault_reported ? cudaSuccess : cudaErrorLaunchFailure;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  *event = {stream->last(), stream->captured ? capture.number : 0};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return event->capture == 0 ? wait_for(event->node) : cudaErrorInvalidValue;
}

// A stream joins a capture by waiting for one of its events, and may then wait for no other.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  if (stream->captured || event->capture != 0) {
    if (!capture.origin || event->capture != capture.number) {
      spoils_capture();
      return cudaErrorStreamCaptureInvalidated;
    }
    if (!stream->captured) stream->captured = std::make_shared<Node>();
  }
  stream->add({}, event->node);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (spoils_capture()) return cudaErrorStreamCaptureInvalidated;
  capture = {stream, capture.number + 1, machine().captures_fail};
  stream->captured = std::make_shared<Node>();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = nullptr;
  if (stream != capture.origin) return cudaErrorInvalidValue;
  capture.origin = nullptr;
  Tasks tasks, unjoined;
  take(stream->captured, tasks);
  for (cudaStream_t other : streams) take(std::exchange(other->captured, {}), unjoined);
  if (capture.spoilt) return cudaErrorStreamCaptureInvalidated;
  if (!unjoined.empty()) return cudaErrorStreamCaptureUnjoined;
  if (machine().graphs_drop_a_task) tasks.pop_back();
  *graph = new CUgraph_st{std::make_shared<Tasks>(std::move(tasks))};
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  if (spoils_capture()) return cudaErrorStreamCaptureInvalidated;
  enqueue(stream, [tasks = executable->tasks] {
    for (const auto& task : *tasks) task();
  });
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

}  // namespace emulated_cuda

namespace buna::emulator {

void enqueue(cudaStream_t stream, std::function<void()> task) {
  ++machine().launches;
  if (!capture.origin && ++pending_tasks > kMostPendingTasks) cudaDeviceSynchronize();
  stream->add(std::move(task));
}

const char* last_fault() { return fault.c_str(); }

bool spoils_capture() {
  capture.spoilt = true;
  return capture.origin != nullptr;
}

}  // namespace buna::emulator
