# The CUDA back end's own sources, compiled as plain C++ against this folder's stand-ins for the
# toolkit's headers. They go into the namespace emulated_gpu, so the real ones can be linked too.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(back_end ${PROJECT_SOURCE_DIR}/src/cudamatrix/cuda)
file(GLOB kernel_sources CONFIGURE_DEPENDS ${back_end}/kernels/*.cu)
file(GLOB sources CONFIGURE_DEPENDS *.cc ${back_end}/*.cc)
list(REMOVE_ITEM sources ${back_end}/cublas_library.cc ${back_end}/driver_library.cc)
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX)

add_library(cuda_emulator STATIC ${sources} ${kernel_sources})
target_include_directories(cuda_emulator PUBLIC include ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(cuda_emulator PRIVATE gpu=emulated_gpu)
target_link_libraries(cuda_emulator PUBLIC buna_cudamatrix)
