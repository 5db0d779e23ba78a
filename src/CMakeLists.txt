# Makes the static library buna_<name> of the .cc files under src/<name>. Further arguments are
# the libraries it uses. A *_startup.cc runs as a process starts, and is linked by name.
function(buna_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "_startup\\.cc$|/formats/onnx/")
  # Small programs must not link all of the kernels, whose speed also rests on how they are inlined.
  if(BUNA_SANITIZE OR NOT name STREQUAL matrix)
    buna_join_by_folder(sources)
  endif()
  add_library(buna_${name} STATIC ${sources})
  target_include_directories(buna_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(buna_${name} PUBLIC ${ARGN})
endfunction()

buna_library(base fmt::fmt Threads::Threads)
target_compile_definitions(buna_base PRIVATE BUNA_VERSION="${PROJECT_VERSION}")
buna_library(io buna_base Boost::iostreams Boost::program_options nlohmann_json::nlohmann_json
  PkgConfig::utf8proc PkgConfig::zstd ZLIB::ZLIB)
buna_library(matrix buna_io PkgConfig::highway PkgConfig::openblas)
# Vectors must have a size to be members of structs, which rules out SVE and RVV.
target_compile_definitions(buna_matrix PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
if(BUNA_SANITIZE)  # leave out the two back ends that few machines would run
  target_compile_definitions(buna_matrix PRIVATE "HWY_BROKEN_TARGETS=(HWY_SSE4|HWY_AVX3)")
endif()
if(BUNA_SANITIZE MATCHES "address|fuzz")
  target_compile_definitions(buna_matrix PRIVATE BUNA_ADDRESS_SANITIZER)
endif()
target_compile_options(buna_matrix PRIVATE -ffp-contract=fast -fopenmp-simd)
add_subdirectory(cudamatrix)
buna_library(nnet buna_matrix)
buna_library(learn buna_nnet)
add_subdirectory(parallel)
# SentencePiece may export a protobuf of its own, which no other in the program may meet.
buna_library(text buna_matrix PkgConfig::sentencepiece PkgConfig::pcre2)
buna_library(ngram buna_text)
buna_library(rnnlm buna_learn buna_ngram)
buna_library(formats buna_rnnlm)
# Apart, since only rnnlm-export should need protobuf.
file(GLOB sources CONFIGURE_DEPENDS formats/onnx/*.cc)
add_library(buna_onnx STATIC ${sources})
target_link_libraries(buna_onnx PUBLIC buna_formats PRIVATE onnx_messages)
buna_library(score buna_formats buna_cudamatrix)
buna_library(fit buna_score buna_parallel)
# SentencePiece, through buna_score, must be loaded before OpenFst 1.7. Both define FLAGS_help, and
# OpenFst's is too small for both.
buna_library(lat buna_score ${OPENFST_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(buna_lat SYSTEM PRIVATE ${OPENFST_INCLUDE_DIR})
# OpenFst 1.7.9 has templates that nothing uses, and that Clang cannot parse.
target_compile_options(buna_lat PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fdelayed-template-parsing>)
buna_library(rescore buna_lat)
buna_library(recipe buna_score)
buna_library(classify buna_formats buna_parallel)
target_link_libraries(buna_classify PRIVATE PkgConfig::pugixml PkgConfig::stb)
target_compile_options(buna_classify PRIVATE -fopenmp-simd)
buna_library(capi buna_rescore)

# The C interface. SOVERSION changes only if a program built against an older buna.h could break.
add_library(buna SHARED $<TARGET_OBJECTS:buna_capi> capi/openfst_startup.cc)
target_link_libraries(buna PRIVATE buna_rescore)
# A static SentencePiece is hidden like all else. The sanitizers do not allow RTLD_DEEPBIND.
if(sentencepiece_LINK_LIBRARIES MATCHES "\\.so" AND NOT BUNA_SANITIZE)
  target_sources(buna PRIVATE capi/sentencepiece_startup.cc)
endif()
target_include_directories(buna INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/capi>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/capi/exports.map)
target_link_options(buna PRIVATE LINKER:--version-script=${exports})
if(NOT BUNA_SANITIZE)  # their run-time libraries are in the program
  target_link_options(buna PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(buna PROPERTIES VERSION 1.0.0 SOVERSION 1 LINK_DEPENDS ${exports}
  LINKER_LANGUAGE CXX PUBLIC_HEADER ${CMAKE_CURRENT_SOURCE_DIR}/capi/buna.h
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_custom_target(programs)
add_library(openblas_startup OBJECT matrix/cpu/openblas_startup.cc)
include(${PROJECT_SOURCE_DIR}/cmake/build_description.cmake)
add_library(build_startup OBJECT io/build_startup.cc)
target_link_libraries(build_startup PRIVATE buna_io)
target_compile_definitions(build_startup PRIVATE "BUNA_BUILD_DESCRIPTION=\"${build_description}\"")
set(program_folders rnnlmbin latbin nnetbin)
set(program_libraries fit rescore classify)
foreach(folder library IN ZIP_LISTS program_folders program_libraries)
  file(GLOB programs CONFIGURE_DEPENDS ${folder}/*.cc)
  foreach(source ${programs})
    get_filename_component(program ${source} NAME_WE)
    add_executable(${program} ${source})
    add_dependencies(programs ${program})
    target_link_libraries(${program} PRIVATE buna_${library} buna_mpi openblas_startup build_startup)
    set_target_properties(${program} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  endforeach()
endforeach()
target_link_libraries(rnnlm-export PRIVATE buna_onnx)
foreach(program rnnlm-recipe rnnlm-train rnnlm-compute-prob)
  target_link_libraries(${program} PRIVATE buna_recipe)
endforeach()
