cmake_minimum_required(VERSION 3.25)
project(googletest_example LANGUAGES CXX)

# Use an installed sraudit, or build it from a git repository with -DSRAUDIT_REPOSITORY=URL.
if(SRAUDIT_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(sraudit GIT_REPOSITORY ${SRAUDIT_REPOSITORY} GIT_TAG HEAD)
  FetchContent_MakeAvailable(sraudit)
else()
  find_package(sraudit REQUIRED)
endif()
find_package(GTest REQUIRED)

add_executable(cast_test cast_test.cpp)
target_link_libraries(cast_test PRIVATE sraudit::sraudit GTest::gmock GTest::gtest_main)
# The kernel is called 10^8 times.
target_compile_options(cast_test PRIVATE -O2)

enable_testing()
add_test(NAME cast_test COMMAND cast_test)
