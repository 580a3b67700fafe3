# libzip would load OpenSSL, which takes a tenth of the time to convert a small model.
find_package(PkgConfig REQUIRED)
pkg_check_modules(minizip REQUIRED minizip)
target_link_libraries(switchyard_core PRIVATE ${minizip_LINK_LIBRARIES})
