file(GLOB targets CONFIGURE_DEPENDS targets/*.cc)
add_library(fuzz_targets OBJECT harness.cc ../support/temp_dir.cc ${targets})
target_include_directories(fuzz_targets PUBLIC ..)
target_compile_definitions(fuzz_targets PRIVATE
  BUNA_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/programs/data")
# In this order SentencePiece is loaded before OpenFst, whose FLAGS_help is too small for both.
target_link_libraries(fuzz_targets PUBLIC buna_classify buna_fit buna_recipe buna_rescore)
# The harness sees each `operator new` first, whether or not a sanitizer supplies it.
target_link_options(fuzz_targets PUBLIC LINKER:--wrap=_Znwm)

add_executable(fuzz_replay replay.cc)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)

add_library(fuzz_entry OBJECT fuzzer.cc)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets)
if(BUNA_SANITIZE STREQUAL fuzz)
  # The linker may take an inline function's copy from here for the libraries too.
  target_compile_options(fuzz_targets PRIVATE -O1)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
