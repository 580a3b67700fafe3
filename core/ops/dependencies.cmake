# The signatures are compiled in, so the programs need no data folder.
set(signatures_file ${PROJECT_SOURCE_DIR}/resources/tensorflow_ops.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${signatures_file})
file(READ ${signatures_file} signatures)
file(CONFIGURE OUTPUT tensorflow_ops.inc CONTENT "R\"json(@signatures@)json\"\n" @ONLY)
