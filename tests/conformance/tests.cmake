file(GLOB groups CONFIGURE_DEPENDS LIST_DIRECTORIES true ${CMAKE_CURRENT_SOURCE_DIR}/cases/*)
foreach(group IN LISTS groups)
    if(IS_DIRECTORY ${group})
        cmake_path(GET group FILENAME name)
        add_test(NAME cases_${name}
            COMMAND ${SWITCHYARD_PYTHON} -B ${CMAKE_CURRENT_LIST_DIR}/check_cases.py $<TARGET_FILE:switchyard> ${group})
        set_tests_properties(cases_${name} PROPERTIES TIMEOUT 600)
    endif()
endforeach()
