# Every step of a run passes through these. In a larger unit g++ inlines less, and a loop takes a third longer.
set_property(SOURCE exec/machine.cpp exec/loops.cpp ops/pure_op.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
