find_package(benchmark REQUIRED)

add_library(bench_kernels MODULE kernels.cpp)
target_compile_options(bench_kernels PRIVATE -O3 -march=native)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  target_compile_options(bench_kernels PRIVATE -mprefer-vector-width=512)
endif()

add_executable(speed speed.cpp)
target_compile_definitions(speed PRIVATE KERNELS="$<TARGET_FILE:bench_kernels>")
target_link_libraries(speed PRIVATE sraudit::properties benchmark::benchmark)
add_dependencies(speed bench_kernels)

add_executable(verdicts verdicts.cpp)
target_link_libraries(verdicts PRIVATE sraudit::properties fmt::fmt)

foreach(target bench_kernels speed verdicts)
  sraudit_warnings(${target})
endforeach()
