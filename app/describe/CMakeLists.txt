# A tool of the build. It writes the man page, shell completion and docs/commands.md from the commands' own definitions.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(describe_commands ${sources})
target_link_libraries(describe_commands PRIVATE switchyard_commands)
target_compile_options(describe_commands PRIVATE -O0)
set_target_properties(describe_commands PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(descriptions switchyard.1.gz switchyard.bash switchyard.zsh switchyard.fish commands.md)
add_custom_command(OUTPUT ${descriptions}
    COMMAND describe_commands ${PROJECT_VERSION}
    COMMAND gzip -9nf switchyard.1
    DEPENDS describe_commands
    VERBATIM)
add_custom_target(command_descriptions ALL DEPENDS ${descriptions})

add_custom_target(commands_page COMMAND ${CMAKE_COMMAND} -E copy commands.md ${PROJECT_SOURCE_DIR}/docs VERBATIM)
add_dependencies(commands_page command_descriptions)
