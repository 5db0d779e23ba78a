add_library(buna_cudamatrix STATIC select_device.cc without_cuda.cc)
target_link_libraries(buna_cudamatrix PUBLIC buna_matrix)
