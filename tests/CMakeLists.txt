find_package(GTest REQUIRED)
include(GoogleTest)

# One test program for each source folder.
function(sraudit_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE sraudit::${folder} GTest::gmock GTest::gtest_main rapidcheck ${ARGN})
  sraudit_warnings(${folder}_tests)
  # The time goes to the libraries under test, so the tests themselves compile fast instead.
  target_compile_options(${folder}_tests PRIVATE -O1)
  gtest_discover_tests(${folder}_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
                       PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=2000" TIMEOUT 300)
endfunction()

sraudit_tests(oracle)
sraudit_tests(stats Boost::headers)
sraudit_tests(adapters)
sraudit_tests(properties sraudit::audit hwy::hwy)
sraudit_tests(reports sraudit::audit)
sraudit_tests(api)

add_library(test_kernels MODULE cli/kernels.c)
target_link_libraries(test_kernels PRIVATE m)
# Unoptimised code returns a _Float16 by way of an integer register, where it would pass for a code.
target_compile_options(test_kernels PRIVATE -O2)
sraudit_tests(cli nlohmann_json::nlohmann_json)
target_compile_definitions(cli_tests PRIVATE KERNELS="$<TARGET_FILE:test_kernels>"
                           COMMAND_FOLDER="$<TARGET_FILE_DIR:sraudit>" RELEASED="${CMAKE_CURRENT_SOURCE_DIR}/released")
add_dependencies(cli_tests sraudit test_kernels)

add_subdirectory(cuda)
add_subdirectory(fuzz)
add_subdirectory(proofs)

add_test(NAME Layers.IncludesRunOneWay
         COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake)

# Two types of one name are undefined behaviour that an optimiser can hide. Here they meet, and do not compile.
set(headers oracle stats adapters properties reports request audit sharing supervisor suite cli)
list(TRANSFORM headers REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.hpp")
file(GLOB_RECURSE headers RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${headers})
list(TRANSFORM headers REPLACE ".+" "#include <sraudit/\\0>\n")
string(CONCAT headers "#include <sraudit/rapidcheck.hpp>\n" ${headers})
file(CONFIGURE OUTPUT all_headers.cpp CONTENT "${headers}")
add_library(all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp)
target_link_libraries(all_headers PRIVATE sraudit::sraudit fmt::fmt ${json} ${boost})

# Puts the examples before the linter. scripts/test-examples builds them as projects of their own.
add_library(linted_examples OBJECT EXCLUDE_FROM_ALL ../examples/googletest/cast_test.cpp
            ../examples/rapidcheck/cast_properties.cpp ../examples/c-library/cast.c ../examples/c-library/mxfp4.c
            ../examples/c-library/arithmetic.c)
target_link_libraries(linted_examples PRIVATE sraudit::sraudit GTest::gmock)
