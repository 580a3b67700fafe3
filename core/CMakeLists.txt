find_package(absl REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/core/api/[^/]+$")
add_library(switchyard_core STATIC ${sources})
compile_by_folder(switchyard_core)
# It also goes into the shared library, which exports none of it.
set_target_properties(switchyard_core PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(switchyard_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(switchyard_core SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(switchyard_core
    PUBLIC absl::inlined_vector fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
    PRIVATE Eigen3::Eigen)

# A folder that needs a library or generated code says so in its own file.
file(GLOB_RECURSE folder_rules CONFIGURE_DEPENDS dependencies.cmake)
foreach(rules IN LISTS folder_rules)
    include(${rules})
endforeach()

add_subdirectory(api)
