find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED re2)
target_link_libraries(switchyard_core PRIVATE ${re2_LINK_LIBRARIES})
