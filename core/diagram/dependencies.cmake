# The dot plugin is linked, not looked for at run time, so that Graphviz loads none of its font libraries.
find_package(PkgConfig REQUIRED)
pkg_check_modules(graphviz REQUIRED IMPORTED_TARGET GLOBAL libgvc libcgraph)
find_library(GRAPHVIZ_DOT_PLUGIN gvplugin_dot_layout HINTS ${graphviz_libgvc_LIBDIR} PATH_SUFFIXES graphviz REQUIRED)
target_link_libraries(switchyard_core PRIVATE PkgConfig::graphviz ${GRAPHVIZ_DOT_PLUGIN})
