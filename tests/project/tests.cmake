set(check_manual ${SWITCHYARD_PYTHON} -B ${CMAKE_CURRENT_LIST_DIR}/check_manual.py)
add_test(NAME manual COMMAND ${check_manual} $<TARGET_FILE_DIR:switchyard>)
set_tests_properties(manual PROPERTIES TIMEOUT 600)

# If this fails, run: ./dev build commands_page
add_test(NAME commands_page
    COMMAND diff -u ${PROJECT_SOURCE_DIR}/docs/commands.md ${PROJECT_BINARY_DIR}/app/describe/commands.md)

add_test(NAME completion
    COMMAND bash ${CMAKE_CURRENT_LIST_DIR}/check_completion.sh ${PROJECT_BINARY_DIR}/app/describe/switchyard.bash)

if(SWITCHYARD_INSTALL)
    add_test(NAME installed_library
        COMMAND ${check_manual} --install ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/docs/library.md)
    set(tools CMAKE_GENERATOR=${CMAKE_GENERATOR} CXX=${CMAKE_CXX_COMPILER})
    set_tests_properties(installed_library PROPERTIES TIMEOUT 600
        ENVIRONMENT "${tools};CXXFLAGS=${CMAKE_CXX_FLAGS} -Wall -Wextra -Wpedantic -Werror")
endif()
