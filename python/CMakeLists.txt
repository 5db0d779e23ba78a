# The wheel's compiled parts; pyproject.toml builds them. The libraries are compiled exactly as in
# the main build, so that a compiler cache serves both.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# One shared copy of the libraries, for the module and all programs. Only the exporter uses its own.
get_directory_property(libraries DIRECTORY ../src BUILDSYSTEM_TARGETS)
list(FILTER libraries INCLUDE REGEX ^buna_)
list(REMOVE_ITEM libraries buna_onnx)
list(TRANSFORM libraries REPLACE .+ "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(buna_core SHARED ${objects})
target_link_libraries(buna_core PRIVATE ${libraries})
set_target_properties(buna_core PROPERTIES LINKER_LANGUAGE CXX)
install(TARGETS buna_core LIBRARY DESTINATION buna COMPONENT wheel)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS background.cc decoding.cc fit.cc model.cc
  module.cc torch.cc)
target_link_libraries(_core PRIVATE buna_core buna_capi)
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS _core LIBRARY DESTINATION buna COMPONENT wheel)

get_target_property(programs programs MANUALLY_ADDED_DEPENDENCIES)
foreach(program ${programs})
  # The linker takes nothing from the static libraries that it has found in the shared one before.
  get_target_property(static_libraries ${program} LINK_LIBRARIES)
  set_target_properties(${program} PROPERTIES
    LINK_LIBRARIES "buna_core;${static_libraries}" INSTALL_RPATH $ORIGIN/..)
  install(TARGETS ${program} RUNTIME DESTINATION buna/bin COMPONENT wheel)
  install(PROGRAMS launcher.in DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${program} COMPONENT wheel)
endforeach()

add_custom_target(wheel_contents)
add_dependencies(wheel_contents _core programs)
