# The programs that ./dev bench times. Every build compiles them, so that they keep up with the product.
add_executable(bench_run bench/bench_run.cpp)
target_link_libraries(bench_run PRIVATE switchyard_core switchyard_allocator)
set_target_properties(bench_run PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(TARGET switchyard_ui)
    add_executable(bench_panning bench/bench_panning.cpp)
    target_link_libraries(bench_panning PRIVATE switchyard_ui switchyard_allocator)
    set_target_properties(bench_panning PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
