#include "cudamatrix/cuda/driver_library.h"

#include <cuda.h>

#include "cudamatrix/cuda/shared_library.h"

namespace buna::gpu {
namespace {

struct Driver {
  Driver() {
    const SharedLibrary library("NVIDIA driver", "libcuda.so.1", "");
    library.find("cuDeviceGet", find_card);
    library.find("cuDevicePrimaryCtxGetState", context_state);
    library.find("cuCtxGetCurrent", get_context);
    library.find("cuCtxSetCurrent", set_context);
  }

  decltype(&cuDeviceGet) find_card = nullptr;
  decltype(&cuDevicePrimaryCtxGetState) context_state = nullptr;
  decltype(&cuCtxGetCurrent) get_context = nullptr;
  decltype(&cuCtxSetCurrent) set_context = nullptr;
};

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

// NVML comes with the driver, but its header not with every toolkit. Its functions return 0 for
// success.
struct Management {
  struct Memory {
    unsigned long long total, free, used;
  };

  Management() {
    const SharedLibrary library("NVML", "libnvidia-ml.so.1", "");
    int (*start)() = nullptr;
    library.find("nvmlInit_v2", start);
    library.find("nvmlDeviceGetHandleByUUID", find_card);
    library.find("nvmlDeviceGetMemoryInfo", memory_of);
    library.find("nvmlSystemGetDriverVersion", release);
    if (start() != 0) fail("NVML does not start");
  }

  int (*find_card)(const char* uuid, void** card) = nullptr;
  int (*memory_of)(void* card, Memory* memory) = nullptr;
  int (*release)(char* text, unsigned size) = nullptr;
};

// A container may have been given the driver without it.
const std::optional<Management>& management() {
  static const auto loaded = []() -> std::optional<Management> {
    try {
      return Management();
    } catch (const Error&) {
      return std::nullopt;
    }
  }();
  return loaded;
}

}  // namespace

bool is_open_in_process(int card_index) {
  CUdevice card = 0;
  unsigned flags = 0;
  int active = 0;
  return driver().find_card(&card, card_index) != CUDA_SUCCESS ||
         driver().context_state(card, &flags, &active) != CUDA_SUCCESS || active != 0;
}

std::optional<size_t> free_bytes_of(const std::string& uuid) {
  const std::optional<Management>& nvml = management();
  void* card = nullptr;
  Management::Memory memory{};
  if (!nvml || nvml->find_card(uuid.c_str(), &card) != 0 || nvml->memory_of(card, &memory) != 0) {
    return std::nullopt;
  }
  return memory.free;
}

std::string driver_release() {
  const std::optional<Management>& nvml = management();
  char text[80] = "";
  return nvml && nvml->release(text, sizeof text) == 0 ? text : "";
}

std::string common_lock_path() { return "/dev/nvidiactl"; }

CallersContext::CallersContext() {
  CUcontext context = nullptr;
  if (driver().get_context(&context) == CUDA_SUCCESS) context_ = context;
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded the driver.
CallersContext::~CallersContext() { driver().set_context(static_cast<CUcontext>(context_)); }

}  // namespace buna::gpu
