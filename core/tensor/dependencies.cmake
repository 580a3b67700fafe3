# Honours "#pragma omp simd" and nothing else of OpenMP. No kernel reads errno or the floating-point flags, and
# saying so lets loops with a square root or a comparison use vector instructions.
file(GLOB tensor_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
set_property(SOURCE ${tensor_sources} APPEND PROPERTY COMPILE_OPTIONS -fopenmp-simd -fno-math-errno -fno-trapping-math)

# Eigen's own checks would only slow the inner loops.
set_property(SOURCE tensor/float_kernels.cpp tensor/float_kernels_avx2.cpp APPEND PROPERTY COMPILE_DEFINITIONS EIGEN_NO_DEBUG)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_property(SOURCE tensor/float_kernels_avx2.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
    set_property(SOURCE tensor/float_kernels_avx512.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx512f -mfma)
    set_property(SOURCE tensor/float_kernels.cpp APPEND PROPERTY COMPILE_DEFINITIONS SWITCHYARD_AVX2)
endif()
