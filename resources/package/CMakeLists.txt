# What `cmake --install` installs. Each component is one Debian package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(data ${CMAKE_INSTALL_DATADIR})
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Switchyard)

install(TARGETS switchyard_library EXPORT Switchyard
    LIBRARY COMPONENT library NAMELINK_COMPONENT headers
    FILE_SET HEADERS COMPONENT headers)
# The library hides all that it depends on, so its targets are all the configuration that it needs.
install(EXPORT Switchyard FILE SwitchyardConfig.cmake NAMESPACE Switchyard::
    DESTINATION ${config_folder} COMPONENT headers)
write_basic_package_version_file(SwitchyardConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/SwitchyardConfigVersion.cmake DESTINATION ${config_folder} COMPONENT headers)

if(SWITCHYARD_PROGRAMS)
    set(described ${PROJECT_BINARY_DIR}/app/describe/switchyard)
    set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cli)
    install(TARGETS switchyard)
    install(FILES ${described}.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES ${described}.bash DESTINATION ${data}/bash-completion/completions RENAME switchyard)
    install(FILES ${described}.zsh DESTINATION ${data}/zsh/vendor-completions RENAME _switchyard)
    install(FILES ${described}.fish DESTINATION ${data}/fish/vendor_completions.d)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/samples DESTINATION ${data}/switchyard)
    install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${data}/doc/switchyard)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${data}/doc/switchyard)
endif()

if(SWITCHYARD_GUI)
    set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME gui)
    install(TARGETS switchyard-gui)
    install(FILES ${described}.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 RENAME switchyard-gui.1.gz)
    install(FILES switchyard.desktop DESTINATION ${data}/applications)
    install(FILES file_types.xml DESTINATION ${data}/mime/packages RENAME switchyard.xml)
    install(FILES ../switchyard.svg DESTINATION ${data}/icons/hicolor/scalable/apps)
endif()

if(PROJECT_IS_TOP_LEVEL)
    include(debian.cmake)
endif()
