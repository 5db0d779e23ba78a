# BUNA_SANITIZE builds everything with Clang's checks: "address" (with undefined behaviour),
# "thread", or "fuzz" (as "address", with libFuzzer's coverage).
set(BUNA_SANITIZE "" CACHE STRING "Instrument the build: address, thread or fuzz")

if(NOT BUNA_SANITIZE)
  return()
elseif(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "BUNA_SANITIZE needs Clang; pass -DCMAKE_CXX_COMPILER=clang++-19")
endif()

if(BUNA_SANITIZE STREQUAL thread)
  set(sanitizers -fsanitize=thread)
elseif(BUNA_SANITIZE MATCHES "^(address|fuzz)$")
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
else()
  message(FATAL_ERROR "BUNA_SANITIZE is '${BUNA_SANITIZE}', not address, thread or fuzz")
endif()
if(BUNA_SANITIZE STREQUAL fuzz)
  list(APPEND sanitizers -fsanitize=fuzzer-no-link)
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O1")
if(BUNA_SANITIZE STREQUAL thread)  # its few tests take less time than optimizing would
  set(CMAKE_CXX_FLAGS_RELEASE "-O0")
endif()
add_compile_options(${sanitizers} -gline-tables-only -fno-omit-frame-pointer
  -D_GLIBCXX_ASSERTIONS
  -Wno-deprecated-declarations  # GCC 12's std::stable_sort calls what its own header deprecates
  -Wno-pass-failed)             # an instrumented loop cannot be vectorized
add_link_options(${sanitizers} -fuse-ld=lld)

# Checks on each pointer keep the vector kernels' values out of registers, which makes them many
# times slower. The address sanitizer still sees their every access.
function(buna_spare_kernels)
  target_compile_options(buna_matrix PRIVATE -O2
    -fno-sanitize=null,alignment,object-size,pointer-overflow,vptr)
  # The GPU emulator switches stacks behind the sanitizers' backs, so its tests are not run.
  if(TARGET cuda_emulator)
    target_compile_options(cuda_emulator PRIVATE -O0 -g0 -fno-sanitize=all)
  endif()
endfunction()
if(NOT BUNA_SANITIZE STREQUAL fuzz)
  cmake_language(DEFER CALL buna_spare_kernels)
endif()
