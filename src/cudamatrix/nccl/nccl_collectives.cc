#include <nccl.h>

#include "cudamatrix/cuda/front_end.h"
#include "cudamatrix/cuda/shared_library.h"
#include "cudamatrix/exchange_watch.h"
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
    library.find("ncclCommGetAsyncError", late_error);
    library.find("ncclGetErrorString", error_string);
    library.find("ncclAllReduce", all_reduce);
    library.find("ncclReduceScatter", reduce_scatter);
    library.find("ncclAllGather", all_gather);
    library.find("ncclBroadcast", broadcast);
  }

  std::string fault(ncclResult_t result) const {
    if (result == ncclSuccess || result == ncclInProgress) return "";
    return fmt::format("NCCL: {}; NCCL_DEBUG=WARN tells more", error_string(result));
  }
  void check(ncclResult_t result) const {
    if (const std::string message = fault(result); !message.empty()) throw Error(message);
  }

  decltype(&ncclGetUniqueId) unique_id = nullptr;
  decltype(&ncclCommInitRank) join = nullptr;
  decltype(&ncclCommAbort) leave = nullptr;
  decltype(&ncclCommGetAsyncError) late_error = nullptr;
  decltype(&ncclGetErrorString) error_string = nullptr;
  decltype(&ncclAllReduce) all_reduce = nullptr;
  decltype(&ncclReduceScatter) reduce_scatter = nullptr;
  decltype(&ncclAllGather) all_gather = nullptr;
  decltype(&ncclBroadcast) broadcast = nullptr;
};

// Exchanges are queued on a stream of their own, so the host never waits for them.
class NcclCollectives final : public Collectives {
 public:
  NcclCollectives(FrontEnd& device, int rank, int size, const Broadcast& broadcast)
      : device_(device),
        exchange_(device.stream().sibling()),
        rank_(rank),
        size_(size),
        communicator_(join(broadcast)),
        // Unlike ncclCommDestroy, ncclCommAbort does not wait for a rank that may be gone.
        watch_([this] { return poll(); }, [this] { nccl_.leave(communicator_); }) {
    device_.stream().watches().insert(&watch_);
  }
  ~NcclCollectives() override { device_.stream().watches().erase(&watch_); }

  void start_sum(Span<float> values) override { sum(values.data(), values.size(), ncclFloat); }
  void start_sum(Span<double> values) override { sum(values.data(), values.size(), ncclDouble); }

  void start_sum_parts(Span<float> parts) override {
    const size_t count = parts.size() / size_;
    start(nccl_.reduce_scatter, parts.data(), parts.data() + count * rank_, count, ncclFloat,
          ncclSum);
  }

  void start_gather(Span<float> parts) override {
    const size_t count = parts.size() / size_;
    start(nccl_.all_gather, parts.data() + count * rank_, parts.data(), count, ncclFloat);
  }

  void start_broadcast(Span<float> values, int from) override {
    start(nccl_.broadcast, values.data(), values.data(), values.size(), ncclFloat, from);
  }

  void finish() override {
    device_.flush();
    device_.stream().follow(exchange_);
  }

 private:
  ncclComm_t join(const Broadcast& broadcast) const {
    ncclUniqueId id{};
    if (rank_ == 0) nccl_.check(nccl_.unique_id(&id));
    broadcast(&id, sizeof id);
    exchange_.make_current();
    ncclComm_t communicator = nullptr;
    nccl_.check(nccl_.join(&communicator, size_, id, rank_));
    return communicator;
  }

  std::string poll() const {
    ncclResult_t late = ncclSuccess;
    const ncclResult_t own = nccl_.late_error(communicator_, &late);
    return nccl_.fault(own == ncclSuccess ? late : own);
  }

  void sum(void* data, size_t count, ncclDataType_t type) {
    start(nccl_.all_reduce, data, data, count, type, ncclSum);
  }

  // After the device's operations so far.
  template <typename Function, typename... Arguments>
  void start(Function* function, Arguments... arguments) {
    device_.flush();
    exchange_.follow(device_.stream());
    watch_.start([&] { nccl_.check(function(arguments..., communicator_, exchange_.handle())); });
  }

  NcclLibrary nccl_;
  FrontEnd& device_;
  Stream exchange_;
  int rank_, size_;
  ncclComm_t communicator_;
  ExchangeWatch watch_;
};

}  // namespace

std::unique_ptr<Collectives> open_collectives(Device& device, int rank, int size,
                                              const Broadcast& broadcast) {
  return std::make_unique<NcclCollectives>(dynamic_cast<FrontEnd&>(device), rank, size, broadcast);
}

}  // namespace buna::gpu
