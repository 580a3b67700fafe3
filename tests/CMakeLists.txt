find_package(Qt6 6.4 REQUIRED COMPONENTS Test)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
# Older releases of ONNX give their target no namespace.
if(NOT TARGET ONNX::onnx)
    add_library(ONNX::onnx ALIAS onnx)
endif()

# Debian's NumPy belongs to Debian's Python, whichever one is first on PATH.
find_program(SWITCHYARD_PYTHON python3 HINTS /usr/bin REQUIRED)
# ONNX's own tests are in its Python package, or else in Debian's libonnx-testdata, which may be installed later.
execute_process(COMMAND ${SWITCHYARD_PYTHON} -c "import sysconfig; print(sysconfig.get_path('purelib'), end='')"
    OUTPUT_VARIABLE python_packages)
set(onnx_tests ${python_packages}/onnx/backend/test/data)
if(NOT EXISTS ${onnx_tests}/node)
    set(onnx_tests /usr/share/libonnx-testdata/data)
endif()

# Tests do little work of their own, so compiling them fast matters more than optimising them.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(switchyard_test_support STATIC ${support_sources})
compile_by_folder(switchyard_test_support)
target_link_libraries(switchyard_test_support PUBLIC switchyard_core Qt6::Test)

# Each tests/FOLDER/tst_NAME.cpp is one Qt Test suite. Those in tests/ui drive the window, and those in tests/api
# see only the shared library.
file(GLOB suites CONFIGURE_DEPENDS */tst_*.cpp)
foreach(source IN LISTS suites)
    cmake_path(GET source STEM suite)
    set(needs_window OFF)
    if(source MATCHES "/ui/[^/]+$")
        set(needs_window ON)
    endif()
    if(needs_window AND NOT SWITCHYARD_GUI)
        continue()
    endif()
    add_executable(${suite} ${source})
    set_target_properties(${suite} PROPERTIES AUTOMOC ON RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    if(source MATCHES "/api/[^/]+$")
        target_sources(${suite} PRIVATE support/paths.cpp)
        target_include_directories(${suite} PRIVATE ${PROJECT_SOURCE_DIR})
        target_link_libraries(${suite} PRIVATE Switchyard::switchyard Qt6::Test)
    else()
        target_link_libraries(${suite} PRIVATE switchyard_test_support $<$<BOOL:${needs_window}>:switchyard_ui>)
    endif()
    add_test(NAME ${suite} COMMAND ${suite})
    set_tests_properties(${suite} PROPERTIES TIMEOUT 600 ENVIRONMENT "QT_QPA_PLATFORM=offscreen")
endforeach()
target_compile_definitions(tst_onnx_kernels PRIVATE SWITCHYARD_ONNX_TESTS="${onnx_tests}")
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
    "SWITCHYARD_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SWITCHYARD_BIN_DIR=\"${PROJECT_BINARY_DIR}/bin\"")

file(GLOB folder_rules CONFIGURE_DEPENDS */tests.cmake)
foreach(rules IN LISTS folder_rules)
    include(${rules})
endforeach()
