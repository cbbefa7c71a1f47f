cmake_minimum_required(VERSION 3.25)
# An audit makes 10^8 evaluations, so even a Debug build is optimised as far as leaves it fit for a debugger.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set(CMAKE_CXX_FLAGS_DEBUG_INIT -Og)
endif()
project(sraudit VERSION 0.1.0 DESCRIPTION "Audits stochastic-rounding kernels" LANGUAGES CXX)

option(SRAUDIT_CLI "Build the sraudit command" ${PROJECT_IS_TOP_LEVEL})
option(SRAUDIT_PYTHON "Build the Python extension, as pip does" OFF)
option(SRAUDIT_TESTS "Build the tests" OFF)
option(SRAUDIT_BENCH "Offer the target `benchmarks`, which is no part of the default build" OFF)
option(SRAUDIT_CUDA "Build the CUDA examples, which needs nvcc" OFF)
option(SRAUDIT_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)
include(cmake/Folders.cmake)

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(rapidcheck REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)

# Highway 1.0.3 does not compile where -march makes AVX3_DL the baseline, as on Zen 5. AVX3 serves there.
add_compile_definitions(HWY_DISABLED_TARGETS=HWY_AVX3_DL)

# Header-only libraries leave no trace in what is installed.
set(boost $<BUILD_INTERFACE:Boost::headers>)
set(json $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
sraudit_folder(oracle PRIVATE ${boost} fmt::fmt)
sraudit_folder(stats PRIVATE ${boost})
sraudit_folder(adapters PUBLIC sraudit::oracle PRIVATE fmt::fmt OpenSSL::Crypto ${CMAKE_DL_LIBS})
sraudit_folder(properties PUBLIC sraudit::adapters sraudit::stats PRIVATE fmt::fmt hwy::hwy Threads::Threads rapidcheck
               ${boost})
sraudit_folder(reports PUBLIC sraudit::properties PRIVATE fmt::fmt pugixml::pugixml ${json})
sraudit_folder(request PUBLIC sraudit::properties PRIVATE fmt::fmt $<BUILD_INTERFACE:CLI11::CLI11> ${boost})
sraudit_folder(audit PUBLIC sraudit::request PRIVATE fmt::fmt)
sraudit_folder(sharing PUBLIC sraudit::audit PRIVATE fmt::fmt ${json} ${boost})
sraudit_folder(supervisor PUBLIC sraudit::sharing sraudit::reports PRIVATE fmt::fmt)
sraudit_folder(suite PUBLIC sraudit::request PRIVATE fmt::fmt tomlplusplus::tomlplusplus)
sraudit_folder(cli PUBLIC sraudit::supervisor sraudit::suite PRIVATE fmt::fmt ${json} ${boost})
sraudit_folder(api PUBLIC sraudit::audit sraudit::reports rapidcheck PRIVATE fmt::fmt)
foreach(target sraudit_properties sraudit_request)
  target_compile_definitions(${target} PRIVATE SRAUDIT_VERSION="${PROJECT_VERSION}")
endforeach()
# No inner loop of an audit is in these, and -O3 takes twice as long over them.
foreach(folder reports request audit sharing supervisor suite cli api)
  target_compile_options(sraudit_${folder} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
foreach(folder findings checks figures stages)
  set_property(SOURCE ${PROJECT_BINARY_DIR}/CMakeFiles/sraudit_properties.dir/Unity/unity_properties_${folder}_cxx.cxx
               PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
endforeach()
# Highway includes it once for each instruction set.
set_property(SOURCE properties/run/simd.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
# These call a loaded function by the platform's calling convention, because its C type is not known.
set_property(SOURCE adapters/library.cpp adapters/device/device.cpp PROPERTY COMPILE_OPTIONS
             $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
include(cmake/Reports.cmake)

# What users link and include: sraudit::sraudit, <sraudit/sraudit.hpp> and <sraudit/rapidcheck.hpp>.
add_library(sraudit::sraudit ALIAS sraudit_api)
set_property(TARGET sraudit_api PROPERTY EXPORT_NAME sraudit)
set(front_headers api/sraudit.hpp api/rapidcheck.hpp)
foreach(header ${front_headers})
  cmake_path(GET header FILENAME name)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${header} ${PROJECT_BINARY_DIR}/include/sraudit/${name} SYMBOLIC)
endforeach()

add_executable(sraudit cli/main.cpp)
add_executable(sraudit::command ALIAS sraudit)
target_link_libraries(sraudit PRIVATE sraudit::cli)
set_target_properties(sraudit PROPERTIES EXPORT_NAME command INSTALL_RPATH_USE_LINK_PATH ON
                      EXCLUDE_FROM_ALL $<NOT:$<BOOL:${SRAUDIT_CLI}>>)

include(cmake/AddTest.cmake)
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/Install.cmake)
endif()

include(cmake/Mpi.cmake)

if(SRAUDIT_CUDA)
  include(cmake/Cuda.cmake)
  add_subdirectory(examples/cuda)
endif()

if(SRAUDIT_PYTHON)
  add_subdirectory(python)
endif()

if(SRAUDIT_TESTS)
  enable_language(C)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SRAUDIT_BENCH)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
