if(TARGET tst_window)
    add_dependencies(tst_window switchyard switchyard-gui)
endif()
