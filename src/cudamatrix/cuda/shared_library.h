#pragma once

#include <dlfcn.h>

#include <string>
#include <utility>

#include "base/error.h"

namespace buna::gpu {

// One of NVIDIA's libraries, loaded when it is first needed so that the programs start without it.
// It is never closed.
class SharedLibrary {
 public:
  // Looks where the loader does, then in `folder`, where the build found it.
  SharedLibrary(std::string title, const std::string& file, const std::string& folder)
      : title_(std::move(title)), handle_(dlopen(file.c_str(), RTLD_LAZY)) {
    if (handle_) return;
    const std::string cause = dlerror();
    handle_ = dlopen((folder + "/" + file).c_str(), RTLD_LAZY);
    if (handle_) return;
    fail("{} cannot be loaded ({}); install it, or add its folder to LD_LIBRARY_PATH", title_,
         cause);
  }

  template <typename Function>
  void find(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    if (!function) fail("the installed {} lacks {}; update it", title_, name);
  }

 private:
  std::string title_;
  void* handle_;
};

}  // namespace buna::gpu
