#include <nccl.h>

#include "cudamatrix/cuda/shared_library.h"
#include "cudamatrix/cuda/step_replayer.h"
#include "cudamatrix/gpu_collectives.h"

namespace buna::gpu {
namespace {

struct NcclLibrary {
  NcclLibrary() {
    const SharedLibrary library("NCCL", fmt::format("libnccl.so.{}", NCCL_MAJOR),
                                BUNA_NCCL_LIBRARY_DIR);
    library.find("ncclGetUniqueId", unique_id);
    library.find("ncclCommInitRank", join);
    library.find("ncclCommAbort", leave);
    library.find("ncclGetErrorString", error_string);
    library.find("ncclAllReduce", all_reduce);
    library.find("ncclReduceScatter", reduce_scatter);
    library.find("ncclAllGather", all_gather);
    library.find("ncclBroadcast", broadcast);
  }

  void check(ncclResult_t result) const {
    if (result != ncclSuccess) fail("NCCL: {}; NCCL_DEBUG=WARN tells more", error_string(result));
  }

  decltype(&ncclGetUniqueId) unique_id = nullptr;
  decltype(&ncclCommInitRank) join = nullptr;
  decltype(&ncclCommAbort) leave = nullptr;
  decltype(&ncclGetErrorString) error_string = nullptr;
  decltype(&ncclAllReduce) all_reduce = nullptr;
  decltype(&ncclReduceScatter) reduce_scatter = nullptr;
  decltype(&ncclAllGather) all_gather = nullptr;
  decltype(&ncclBroadcast) broadcast = nullptr;
};

// Exchanges are queued on a stream of their own, so the host never waits for them.
class NcclCollectives final : public Collectives {
 public:
  NcclCollectives(Device& device, int rank, int size, const Broadcast& broadcast)
      : device_(device),
        compute_(back_end_of(device)->stream()),
        exchange_(compute_.sibling()),
        rank_(rank),
        size_(size) {
    ncclUniqueId id{};
    if (rank == 0) nccl_.check(nccl_.unique_id(&id));
    broadcast(&id, sizeof id);
    exchange_.make_current();
    nccl_.check(nccl_.join(&communicator_, size, id, rank));
  }
  // Unlike ncclCommDestroy, this does not wait for a rank that may be gone.
  ~NcclCollectives() override { nccl_.leave(communicator_); }

  void start_sum(Span<float> values) override { sum(values.data(), values.size(), ncclFloat); }
  void start_sum(Span<double> values) override { sum(values.data(), values.size(), ncclDouble); }

  void start_sum_parts(Span<float> parts) override {
    const size_t count = parts.size() / size_;
    nccl_.check(nccl_.reduce_scatter(parts.data(), parts.data() + count * rank_, count, ncclFloat,
                                     ncclSum, communicator_, after_computation()));
  }

  void start_gather(Span<float> parts) override {
    const size_t count = parts.size() / size_;
    nccl_.check(nccl_.all_gather(parts.data() + count * rank_, parts.data(), count, ncclFloat,
                                 communicator_, after_computation()));
  }

  void start_broadcast(Span<float> values, int from) override {
    nccl_.check(nccl_.broadcast(values.data(), values.data(), values.size(), ncclFloat, from,
                                communicator_, after_computation()));
  }

  void finish() override {
    device_.end_step();
    compute_.follow(exchange_);
  }

 private:
  void sum(void* data, size_t count, ncclDataType_t type) {
    nccl_.check(
        nccl_.all_reduce(data, data, count, type, ncclSum, communicator_, after_computation()));
  }

  cudaStream_t after_computation() {
    device_.end_step();  // a device that replays steps has only noted its operations so far
    exchange_.follow(compute_);
    return exchange_.handle();
  }

  NcclLibrary nccl_;
  Device& device_;
  const Stream& compute_;
  Stream exchange_;
  size_t rank_, size_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<Collectives> open_collectives(Device& device, int rank, int size,
                                              const Broadcast& broadcast) {
  BUNA_ASSERT(is_gpu(device));
  return std::make_unique<NcclCollectives>(device, rank, size, broadcast);
}

}  // namespace buna::gpu
