# The native part of the Python package. It is built inside the whole project, or alone against an installed one.
cmake_minimum_required(VERSION 3.25)
project(SwitchyardPython CXX)

if(TARGET switchyard)
    set(program $<TARGET_FILE:switchyard>)
else()
    find_package(Switchyard REQUIRED)
    find_program(program switchyard REQUIRED)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

# From Python 3.12 on, one module serves every version.
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN switchyard native/module.cpp)
target_link_libraries(_native PRIVATE Switchyard::switchyard)
target_compile_definitions(_native PRIVATE PACKAGE_VERSION="${Switchyard_VERSION}")
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH OFF)
nanobind_add_stub(native_stub MODULE _native OUTPUT _native.pyi PYTHON_PATH $<TARGET_FILE_DIR:_native> DEPENDS _native)

add_custom_target(switchyard_python)
add_dependencies(switchyard_python native_stub)
if(TARGET switchyard)
    add_dependencies(switchyard_python switchyard)
endif()

if(SKBUILD)
    configure_file(launcher.sh launcher.sh @ONLY)
    set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME python)
    install(TARGETS _native DESTINATION switchyard)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_native.pyi DESTINATION switchyard)
    install(FILES $<TARGET_FILE:Switchyard::switchyard> DESTINATION switchyard
            RENAME $<TARGET_SONAME_FILE_NAME:Switchyard::switchyard>)
    install(PROGRAMS ${program} DESTINATION switchyard/bin)
    install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/launcher.sh DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME switchyard)
    install(FILES ../../LICENSE ../../resources/package/copyright DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
endif()
