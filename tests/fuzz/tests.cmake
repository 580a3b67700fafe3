# The targets are compiled in every build, since a test replays what they have found.
add_library(fuzz_targets STATIC fuzz/targets.cpp)
target_link_libraries(fuzz_targets PUBLIC switchyard_core)
target_link_libraries(tst_bad_input PRIVATE fuzz_targets)
add_dependencies(tst_bad_input switchyard)

add_library(fuzz_driver OBJECT fuzz/libfuzzer_hooks.cpp fuzz/mutators.cpp)
target_link_libraries(fuzz_driver PUBLIC fuzz_targets)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    # Coverage of the driver itself would only mislead the search.
    target_compile_options(fuzz_driver PRIVATE -O1 -fno-sanitize=fuzzer-no-link)
    add_executable(fuzzer)
    target_link_libraries(fuzzer PRIVATE fuzz_driver)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# The sanitisers reserve terabytes of address space.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    set(caps --no-caps)
endif()
add_test(NAME damaged_models
    COMMAND ${SWITCHYARD_PYTHON} -B ${CMAKE_CURRENT_LIST_DIR}/damage_models.py $<TARGET_FILE:switchyard>
            ${CMAKE_CURRENT_SOURCE_DIR}/cases ${CMAKE_CURRENT_SOURCE_DIR}/formats/data --count 150 ${caps})
set_tests_properties(damaged_models PROPERTIES TIMEOUT 600)
