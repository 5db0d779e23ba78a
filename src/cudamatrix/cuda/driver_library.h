// What only NVIDIA's driver can tell or do, and not the CUDA runtime. The runtime must have counted
// the cards.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace buna::gpu {

// Whether any library in this process has a context on the card; true if that cannot be found out.
bool is_open_in_process(int card_index);

// These open no card, and give nothing if the driver's management library is missing.
std::optional<size_t> free_bytes_of(const std::string& uuid);
std::string driver_release();

// A file that all users of the machine's cards can lock.
std::string common_lock_path();

// Puts the thread's current context back, as it was before the runtime moved it to our card.
// cudaSetDevice() would not do: where there was none, it would make one on card 0.
class CallersContext {
 public:
  CallersContext();
  CallersContext(const CallersContext&) = delete;
  CallersContext& operator=(const CallersContext&) = delete;
  ~CallersContext();

 private:
  void* context_ = nullptr;
};

}  // namespace buna::gpu
