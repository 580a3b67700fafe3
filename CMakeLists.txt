cmake_minimum_required(VERSION 3.25)
project(Switchyard VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "See, convert and debug control flow in machine-learning graphs")

option(SWITCHYARD_GUI "Build the window (needs Qt 6)" ON)
option(SWITCHYARD_TESTS "Build the tests (needs Qt 6)" ${PROJECT_IS_TOP_LEVEL})
option(SWITCHYARD_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# g++ 12 reports -Wrestrict and -Wmaybe-uninitialized falsely inside std::string and std::optional.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>"
                    $<$<BOOL:${SWITCHYARD_WERROR}>:-Werror>)

add_subdirectory(core)
if(SWITCHYARD_GUI)
    add_subdirectory(ui)
endif()
add_subdirectory(app)
if(SWITCHYARD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
