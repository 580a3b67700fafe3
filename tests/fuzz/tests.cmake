# libFuzzer targets. docs/formats.md says how to build and run them.
option(SWITCHYARD_FUZZ "Build the fuzzers (needs Clang)" OFF)

if(SWITCHYARD_FUZZ)
    foreach(name IN ITEMS model checkpoint feed run)
        add_executable(fuzz_${name} fuzz/fuzz_targets.cpp)
        target_compile_definitions(fuzz_${name} PRIVATE FUZZ_TARGET=${name})
        target_link_libraries(fuzz_${name} PRIVATE switchyard_core)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    endforeach()
endif()

# Compiled in every build, so that it keeps up with the library.
add_library(fuzz_targets OBJECT fuzz/fuzz_targets.cpp)
target_compile_definitions(fuzz_targets PRIVATE FUZZ_TARGET=model)
target_link_libraries(fuzz_targets PRIVATE switchyard_core)
