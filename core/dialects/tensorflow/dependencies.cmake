# The signatures are compiled in, so the programs need no data folder.
set(signatures_file ${PROJECT_SOURCE_DIR}/resources/tensorflow_ops.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${signatures_file})
file(READ ${signatures_file} signatures)
file(CONFIGURE OUTPUT tensorflow_ops.inc CONTENT "R\"json(@signatures@)json\"\n" @ONLY)

# For TensorFlow's string ops, whose regular expressions are those of RE2.
find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED re2)
target_link_libraries(switchyard_core PRIVATE absl::strings ${re2_LINK_LIBRARIES})
