# A test program that audits the kernels of one library, whose path it gets as a macro.
function(sraudit_device_tests name macro library)
  add_executable(${name}_tests ${name}_test.cpp)
  target_link_libraries(${name}_tests PRIVATE sraudit::cli fmt::fmt GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name}_tests PRIVATE ${macro}="$<TARGET_FILE:${library}>")
  add_dependencies(${name}_tests ${library})
  sraudit_warnings(${name}_tests)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

add_library(simulated_device MODULE simulated_device.cpp)
target_include_directories(simulated_device PRIVATE ${PROJECT_BINARY_DIR}/include)
sraudit_warnings(simulated_device)
sraudit_device_tests(device SIMULATED_DEVICE simulated_device)

# These are skipped where there is no GPU.
if(SRAUDIT_CUDA)
  sraudit_cuda_library(gpu_kernels)
  sraudit_device_tests(gpu GPU_KERNELS cuda_gpu_kernels)
endif()
