add_executable(step_bench step_bench.cc)
target_link_libraries(step_bench PRIVATE test_support openblas_startup)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(products_bench products_bench.cc)
  target_link_libraries(products_bench PRIVATE buna_matrix benchmark::benchmark openblas_startup)
endif()
