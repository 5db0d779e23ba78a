#include "cudamatrix/cuda/cublas_library.h"

#include <dlfcn.h>

#include <string>

#include "base/error.h"

namespace buna::gpu {
namespace {

// Looks where the loader does, then in the toolkit that built this program. It is never closed.
void* open_library() {
  const std::string name = fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR);
  if (void* library = dlopen(name.c_str(), RTLD_LAZY)) return library;
  const std::string cause = dlerror();
  if (void* library = dlopen((BUNA_CUDA_LIBRARY_DIR "/" + name).c_str(), RTLD_LAZY)) return library;
  fail("cuBLAS cannot be loaded ({}); install it, or add its folder to LD_LIBRARY_PATH", cause);
}

template <typename Function>
void find(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (!function) fail("the installed cuBLAS lacks {}; update it", name);
}

}  // namespace

CublasLibrary load_cublas() {
  void* library = open_library();
  CublasLibrary cublas{};
  find(library, "cublasCreate_v2", cublas.create);
  find(library, "cublasDestroy_v2", cublas.destroy);
  find(library, "cublasSetStream_v2", cublas.set_stream);
  find(library, "cublasSetWorkspace_v2", cublas.set_workspace);
  find(library, "cublasGetStatusString", cublas.status_string);
  find(library, "cublasGemmEx", cublas.gemm);
  find(library, "cublasGemmStridedBatchedEx", cublas.batched_gemm);
  return cublas;
}

}  // namespace buna::gpu
