add_executable(structured_loop ${PROJECT_SOURCE_DIR}/docs/examples/structured_loop.cpp)
set_target_properties(structured_loop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(structured_loop PRIVATE Switchyard::switchyard)
add_test(NAME example_structured_loop COMMAND structured_loop)
set_tests_properties(example_structured_loop PROPERTIES PASS_REGULAR_EXPRESSION "^fibonacci\\(10\\) = 55\n$")

add_test(NAME library_exports COMMAND ${CMAKE_NM} -DC --defined-only -j $<TARGET_FILE:switchyard_library>)
set_tests_properties(library_exports PROPERTIES PASS_REGULAR_EXPRESSION "^(([a-z ]+ for )?switchyard::api::[^\n]*\n)+$")
