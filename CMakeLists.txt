cmake_minimum_required(VERSION 3.25)
project(Switchyard VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "See, convert and debug control flow in machine-learning graphs")

# Inside another project, only the library is built, and every setting below stays in this folder.
include(CMakeDependentOption)
option(SWITCHYARD_PROGRAMS "Build the command line" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(SWITCHYARD_GUI "Build the window (needs Qt 6)" ON SWITCHYARD_PROGRAMS OFF)
cmake_dependent_option(SWITCHYARD_TESTS "Build the tests (needs Qt 6)" ${PROJECT_IS_TOP_LEVEL} SWITCHYARD_PROGRAMS OFF)
option(SWITCHYARD_INSTALL "Add Switchyard's files to cmake --install" ${PROJECT_IS_TOP_LEVEL})
option(SWITCHYARD_UNITY "Compile the files of a folder together" ON)
option(SWITCHYARD_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# CMake would otherwise search every file for C++ modules.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Only protobuf's own configuration knows that its newer releases need Abseil.
set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Graphviz's layout plugin lies in a folder that the loader does not search.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS)
        set(CMAKE_BUILD_TYPE Release)
    endif()
endif()

# g++ 12 reports -Wrestrict and -Wmaybe-uninitialized falsely inside std::string and std::optional.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>"
                    $<$<BOOL:${SWITCHYARD_WERROR}>:-Werror>)
# Later ones take any reference that a function returns for one into its temporary arguments.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    add_compile_options(-Wno-dangling-reference)
endif()
# Assertions name their files from the top of the checkout, so a program is the same wherever it was built.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

# Most of a file's compile time goes into its headers, so up to 16 files of one folder are compiled as one. Their local
# names must therefore differ.
function(compile_by_folder target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${SWITCHYARD_UNITY} UNITY_BUILD_MODE GROUP)
    if(SWITCHYARD_UNITY)
        # g++ takes each of the files for a header.
        target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    endif()
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source)
        cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE folder)
        cmake_path(REMOVE_FILENAME folder)
        string(MAKE_C_IDENTIFIER ${folder} folder)
        list(LENGTH sources_of_${folder} count)
        list(APPEND sources_of_${folder} ${source})
        math(EXPR part "${count} / 16")
        set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${folder}${part})
    endforeach()
endfunction()

add_subdirectory(core)
if(SWITCHYARD_GUI)
    add_subdirectory(ui)
endif()
if(SWITCHYARD_PROGRAMS)
    add_subdirectory(app)
endif()
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
    add_subdirectory(app/python)
endif()
if(SWITCHYARD_INSTALL)
    add_subdirectory(resources/package)
endif()
if(SWITCHYARD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
