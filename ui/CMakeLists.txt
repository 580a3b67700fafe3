find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(switchyard_ui STATIC ${sources} ${PROJECT_SOURCE_DIR}/resources/window.qrc)
compile_by_folder(switchyard_ui)
set_target_properties(switchyard_ui PROPERTIES AUTOMOC ON AUTORCC ON AUTOGEN_ORIGIN_DEPENDS OFF)
target_link_libraries(switchyard_ui PUBLIC switchyard_core Qt6::Widgets)
target_compile_definitions(switchyard_ui PUBLIC QT_NO_EMIT PRIVATE SWITCHYARD_VERSION="${PROJECT_VERSION}")

# The window's time is spent in Qt and in core, so its own code is built for a fast compile.
target_compile_options(switchyard_ui PRIVATE -Og)
