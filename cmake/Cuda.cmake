set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPUs to compile for")
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
# CMake before 3.25.2 does not know that nvcc has C++20.
if(NOT CMAKE_CUDA20_EXTENSION_COMPILE_OPTION)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

# Makes <name>.cu a library of kernels to audit, the target cuda_<name>. It takes only headers from sraudit.
function(sraudit_cuda_library name)
  add_library(cuda_${name} MODULE ${name}.cu)
  set_target_properties(cuda_${name} PROPERTIES OUTPUT_NAME ${name})
  target_include_directories(cuda_${name} PRIVATE ${PROJECT_BINARY_DIR}/include)
  target_compile_options(cuda_${name} PRIVATE --expt-relaxed-constexpr
                         $<$<BOOL:${SRAUDIT_WERROR}>:-Werror=all-warnings>)
endfunction()
