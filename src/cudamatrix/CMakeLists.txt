# Targets take this when they are made. The last is also kept as PTX, for later cards.
set(architectures 75-real 80-real 86-real 89-real 90)
if(DEFINED ENV{CUDAARCHS})
  set(architectures $ENV{CUDAARCHS})
endif()
set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "The kinds of GPU to build for")

add_library(buna_cudamatrix STATIC cuda_build.cc select_device.cc)
target_link_libraries(buna_cudamatrix PUBLIC buna_matrix)

set(with_cuda ${BUNA_CUDA})
if(BUNA_CUDA STREQUAL AUTO)
  find_package(CUDAToolkit 12.0 QUIET)
  set(with_cuda ${CUDAToolkit_FOUND})
endif()
set_source_files_properties(cuda_build.cc PROPERTIES
  COMPILE_DEFINITIONS BUNA_WITH_CUDA=$<IF:$<BOOL:${with_cuda}>,true,false>)
if(NOT with_cuda)
  message(STATUS "Building without CUDA")
  target_sources(buna_cudamatrix PRIVATE without_cuda.cc nccl/without_nccl.cc)
  return()
endif()

find_package(CUDAToolkit 12.0 REQUIRED)
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)
message(STATUS "Building with CUDA ${CUDAToolkit_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")

# An object library, so that the folders above need not know the CUDA language.
file(GLOB sources CONFIGURE_DEPENDS cuda/*.cc cuda/kernels/*.cu)
add_library(buna_cuda OBJECT ${sources})
target_link_libraries(buna_cuda PRIVATE buna_matrix CUDA::toolkit)
set_target_properties(buna_cuda PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY None)
set(nvcc_options --extended-lambda -Xptxas=--warn-on-spills)
if(BUNA_WERROR)
  list(APPEND nvcc_options --Werror=all-warnings)
endif()
target_compile_options(buna_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")
set_source_files_properties(cuda/cublas_library.cc PROPERTIES
  COMPILE_DEFINITIONS BUNA_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")

if(BUNA_NCCL)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
endif()
if(BUNA_NCCL AND NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  message(STATUS "Building with NCCL")
  get_filename_component(nccl_folder ${NCCL_LIBRARY} DIRECTORY)
  target_sources(buna_cuda PRIVATE nccl/nccl_collectives.cc)
  set_source_files_properties(nccl/nccl_collectives.cc PROPERTIES
    INCLUDE_DIRECTORIES ${NCCL_INCLUDE_DIR}
    COMPILE_DEFINITIONS BUNA_NCCL_LIBRARY_DIR="${nccl_folder}")
elseif(BUNA_NCCL AND NOT BUNA_NCCL STREQUAL AUTO)
  message(FATAL_ERROR "NCCL was not found; set NCCL_INCLUDE_DIR and NCCL_LIBRARY")
else()
  target_sources(buna_cuda PRIVATE nccl/without_nccl.cc)
endif()

# The runtime is static and cuBLAS and NCCL are loaded on demand, so the programs start anywhere.
target_sources(buna_cudamatrix PRIVATE $<TARGET_OBJECTS:buna_cuda>)
target_link_libraries(buna_cudamatrix PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
