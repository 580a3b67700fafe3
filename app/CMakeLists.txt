find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "gui_main\\.cpp$")
add_executable(switchyard ${sources})
target_link_libraries(switchyard PRIVATE switchyard_core CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS SWITCHYARD_VERSION="${PROJECT_VERSION}")

if(TARGET switchyard_ui)
    add_executable(switchyard-gui gui_main.cpp)
    target_link_libraries(switchyard-gui PRIVATE switchyard_ui)
endif()
