find_package(GTest REQUIRED)

# Tests spend their time in the libraries, so they are compiled for a quick build.
set(CMAKE_CXX_FLAGS_RELEASE "-O0")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_subdirectory(support/cuda_emulator)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC buna_fit cuda_emulator GTest::gmock)
set_source_files_properties(support/shared_data.cc capi/threads_test.cc PROPERTIES
  COMPILE_DEFINITIONS BUNA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One GoogleTest program for each library.
foreach(library base io matrix cudamatrix nnet learn text ngram rnnlm formats score fit lat rescore
    classify capi)
  file(GLOB sources CONFIGURE_DEPENDS ${library}/*.cc)
  buna_join_by_folder(sources)
  add_executable(${library}_test ${sources})
  target_link_libraries(${library}_test PRIVATE test_support buna_${library} openblas_startup)
  add_test(NAME ${library} COMMAND ${library}_test --gtest_brief=1)
endforeach()

if(NOT BUNA_SANITIZE)
  add_subdirectory(bench)
endif()
if(NOT BUNA_SANITIZE STREQUAL thread)
  add_subdirectory(fuzz)
endif()
