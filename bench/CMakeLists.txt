enable_language(C)

# The kernels are built for the machine at hand, and on x86 once more as one with only AVX2 would have them.
set(native -O3 -march=native)
add_library(bench_kernels MODULE kernels.cpp)
add_executable(speed speed.cpp)
target_link_libraries(speed PRIVATE sraudit::sraudit sraudit::cli fmt::fmt hwy::hwy)
add_executable(bench_pipe ../examples/pipe/cast.c)
add_dependencies(speed sraudit bench_kernels bench_pipe)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  list(APPEND native -mprefer-vector-width=512)
  add_library(bench_kernels_avx2 MODULE kernels.cpp)
  target_compile_options(bench_kernels_avx2 PRIVATE -O3 -march=x86-64-v3)
  add_dependencies(speed bench_kernels_avx2)
endif()
target_compile_options(bench_kernels PRIVATE ${native})
target_compile_options(bench_pipe PRIVATE ${native})
target_compile_options(speed PRIVATE ${native})

add_executable(verdicts verdicts.cpp)
target_link_libraries(verdicts PRIVATE sraudit::audit fmt::fmt)

add_custom_target(benchmarks)
add_dependencies(benchmarks speed verdicts)

foreach(target bench_kernels speed verdicts)
  sraudit_warnings(${target})
endforeach()
