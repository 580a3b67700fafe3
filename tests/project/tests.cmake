add_test(NAME manual
    COMMAND ${SWITCHYARD_PYTHON} -B ${CMAKE_CURRENT_LIST_DIR}/check_manual.py $<TARGET_FILE_DIR:switchyard>)
set_tests_properties(manual PROPERTIES TIMEOUT 600)
