add_dependencies(tst_command_line switchyard)


# These need signals, terminals and NumPy's own files.
foreach(suite IN ITEMS batch costs diff fit_options invalid_models ordinary_files print progress promises remedies
        streaming targets verify)
    add_test(NAME app_${suite} COMMAND ${SWITCHYARD_PYTHON} -B -m unittest test_${suite}
        WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR})
    set_tests_properties(app_${suite} PROPERTIES TIMEOUT 600
        ENVIRONMENT "SWITCHYARD=$<TARGET_FILE:switchyard>;SWITCHYARD_ONNX_TESTS=${onnx_tests}")
endforeach()
