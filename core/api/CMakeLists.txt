file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# Errors and nests are installed too, but lie where all of core can use them.
set(header_folders ${CMAKE_CURRENT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/core/support/include)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/*/include/switchyard/*.h)
add_library(switchyard_library SHARED ${sources})
compile_by_folder(switchyard_library)
add_library(Switchyard::switchyard ALIAS switchyard_library)
target_sources(switchyard_library PUBLIC FILE_SET HEADERS BASE_DIRS ${header_folders} FILES ${headers})
target_compile_features(switchyard_library PUBLIC cxx_std_20)
target_link_libraries(switchyard_library PRIVATE switchyard_core)
# A linker with a sysroot, such as conda-forge's, does not follow the library's own path to Graphviz's plugin.
cmake_path(GET GRAPHVIZ_DOT_PLUGIN PARENT_PATH plugin_folder)
target_link_options(switchyard_library INTERFACE LINKER:-rpath-link,${plugin_folder})

# Hidden visibility alone would still export the standard library's templates and protobuf's messages.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(switchyard_library PRIVATE LINKER:--version-script=${exports})

# Raise SOVERSION whenever a program would have to be compiled again, as after a new field in a struct of options.
set_target_properties(switchyard_library PROPERTIES
    OUTPUT_NAME switchyard EXPORT_NAME switchyard VERSION ${PROJECT_VERSION} SOVERSION 1
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LINK_DEPENDS ${exports})
