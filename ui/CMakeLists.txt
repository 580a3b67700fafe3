find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(switchyard_ui STATIC ${sources} ${PROJECT_SOURCE_DIR}/resources/window.qrc)
set_target_properties(switchyard_ui PROPERTIES AUTOMOC ON AUTORCC ON AUTOGEN_ORIGIN_DEPENDS OFF)
target_link_libraries(switchyard_ui PUBLIC switchyard_core Qt6::Widgets)
target_compile_definitions(switchyard_ui PUBLIC QT_NO_EMIT PRIVATE SWITCHYARD_VERSION="${PROJECT_VERSION}")

# The window's time is spent in Qt and in core, so its own code is built for a fast compile.
# clang-tidy cannot read the header that g++ precompiles, and would warn of it.
target_compile_options(switchyard_ui PRIVATE -Og -Wno-ignored-gch)
target_precompile_headers(switchyard_ui PRIVATE <QWidget> <QPainter> <QAbstractItemModel> <QMenu> <QBoxLayout> <QLabel>
    <filesystem> <stop_token> ${PROJECT_SOURCE_DIR}/core/graph/graph.h)
