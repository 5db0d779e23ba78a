# The package in build/python, for `make test`. BUNA_NANOBIND is what tools/install_nanobind.sh made.
set(Python_EXECUTABLE /usr/bin/python3 CACHE FILEPATH "The interpreter that runs the tests")
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED PATHS ${BUNA_NANOBIND}/nanobind/cmake NO_DEFAULT_PATH)

set(package ${PROJECT_BINARY_DIR}/python/buna)
file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cc)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE buna_fit buna_capi)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
# The linter takes the bindings by themselves, and nanobind's own sources not at all.
set_target_properties(_core nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_LIST_DIR}/buna
  ${CMAKE_CURRENT_LIST_DIR}/buna/*.py ${CMAKE_CURRENT_LIST_DIR}/buna/_whisper)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_LIST_DIR}/buna/${module} ${package}/${module} SYMBOLIC)
endforeach()
