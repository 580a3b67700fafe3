set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Switchyard project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

# `depends` adds to the libraries that dpkg-shlibdeps finds.
function(debian_package component name section depends description)
    string(TOUPPER ${component} key)
    set(CPACK_DEBIAN_${key}_PACKAGE_NAME ${name} PARENT_SCOPE)
    set(CPACK_DEBIAN_${key}_PACKAGE_SECTION ${section} PARENT_SCOPE)
    set(CPACK_DEBIAN_${key}_PACKAGE_DEPENDS "${depends}" PARENT_SCOPE)
    set(CPACK_DEBIAN_${key}_DESCRIPTION "${description}" PARENT_SCOPE)
    install(FILES copyright DESTINATION ${data}/doc/${name} COMPONENT ${component})
endfunction()

get_target_property(soversion switchyard_library SOVERSION)
debian_package(library libswitchyard${soversion} libs ""
    "This is the shared library, which reads, converts, draws, runs and builds\nTensorFlow and ONNX graphs.")
debian_package(headers libswitchyard-dev libdevel "libswitchyard${soversion} (= ${PROJECT_VERSION})"
    "These are the library's C++20 headers, and the CMake files that\nfind_package(Switchyard) reads.")
if(SWITCHYARD_PROGRAMS)
    debian_package(cli switchyard devel ""
        "This is the command line, with the manual and samples. It turns Switch and\nMerge into If and While, writes GraphDef or ONNX, and needs no Qt.")
    set(CPACK_DEBIAN_CLI_PACKAGE_SUGGESTS switchyard-gui)
endif()
if(SWITCHYARD_GUI)
    # Qt loads its platforms and the icon's format as plugins, and pictures are measured for Inter.
    debian_package(gui switchyard-gui devel
        "switchyard (= ${PROJECT_VERSION}), qt6-qpa-plugins, libqt6svg6, fonts-inter, fonts-dejavu-core"
        "This is the window, which shows a model before and after conversion, and\nsteps through its loops in both directions.")
endif()

set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
