find_package(CLI11 REQUIRED)

# A large graph is millions of small allocations, and glibc's allocator nearly doubles the time to convert one.
# Debian's mimalloc is as fast, but aborts where it should throw bad_alloc. A sanitiser brings its own allocator.
option(SWITCHYARD_JEMALLOC "Link the programs with jemalloc" ON)
function(add_allocator name settings)
    if(SWITCHYARD_JEMALLOC AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
        find_library(jemalloc_library jemalloc REQUIRED)
        add_library(${name} OBJECT allocator.cpp)
        target_compile_definitions(${name} PRIVATE SWITCHYARD_MALLOC_CONF="${settings}")
        target_link_libraries(${name} PUBLIC ${jemalloc_library})
    else()
        add_library(${name} INTERFACE)
    endif()
endfunction()
add_allocator(switchyard_allocator "")

# What the two programs share: parsing, the model options and messages.
set(shared_sources command_line.cpp messages.cpp model_arguments.cpp)
add_library(switchyard_command_line STATIC ${shared_sources})
target_link_libraries(switchyard_command_line PUBLIC switchyard_core PRIVATE CLI11::CLI11)
# The parser runs once, and optimising it takes longer than any other file.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0
    COMPILE_DEFINITIONS SWITCHYARD_VERSION="${PROJECT_VERSION}")

# A sanitiser reports crashes itself.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    add_library(switchyard_out_of_memory INTERFACE)
else()
    add_library(switchyard_out_of_memory OBJECT out_of_memory.cpp)
    target_link_libraries(switchyard_out_of_memory PUBLIC switchyard_command_line)
endif()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources allocator.cpp out_of_memory.cpp main.cpp gui_main.cpp ${shared_sources})
add_library(switchyard_commands STATIC ${sources})
compile_by_folder(switchyard_commands)
target_link_libraries(switchyard_commands PUBLIC switchyard_command_line)

add_executable(switchyard main.cpp)
target_link_libraries(switchyard PRIVATE switchyard_commands switchyard_allocator switchyard_out_of_memory)

add_subdirectory(describe)

if(TARGET switchyard_ui)
    # Huge pages open a large model sooner. They cost some 30 MiB, which is too much for a batch of small ones.
    add_allocator(switchyard_window_allocator ",thp:always")
    add_executable(switchyard-gui gui_main.cpp)
    target_link_libraries(switchyard-gui PRIVATE switchyard_ui switchyard_command_line switchyard_window_allocator
        switchyard_out_of_memory)
endif()
