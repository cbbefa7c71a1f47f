cmake_minimum_required(VERSION 3.25)
project(c_library_example LANGUAGES C CXX)

# Use an installed sraudit, or build it from a git repository with -DSRAUDIT_REPOSITORY=URL.
if(SRAUDIT_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(sraudit GIT_REPOSITORY ${SRAUDIT_REPOSITORY} GIT_TAG HEAD)
  FetchContent_MakeAvailable(sraudit)
else()
  find_package(sraudit REQUIRED)
endif()

add_library(cast STATIC cast.c)

enable_testing()
sraudit_add_test(NAME to_bf16 TARGET cast SYMBOL to_bf16 FROM binary32 TO bfloat16 RANDOM bits:16
                 ARGS --overflow inf)
