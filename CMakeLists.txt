cmake_minimum_required(VERSION 3.25)
project(sraudit VERSION 0.1.0 DESCRIPTION "Audits stochastic-rounding kernels" LANGUAGES C CXX)

option(SRAUDIT_CLI "Build the sraudit command" ${PROJECT_IS_TOP_LEVEL})
option(SRAUDIT_TESTS "Build the tests" OFF)
option(SRAUDIT_BENCH "Build the benchmarks" OFF)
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
find_package(TBB REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(nlohmann_json REQUIRED)

sraudit_folder(oracle PRIVATE Boost::headers fmt::fmt)
sraudit_folder(stats PRIVATE Boost::headers)

if(SRAUDIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
