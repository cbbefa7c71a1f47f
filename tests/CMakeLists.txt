find_package(GTest REQUIRED)
include(GoogleTest)

# One test program for each source folder.
function(sraudit_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE sraudit::${folder} GTest::gmock GTest::gtest_main rapidcheck ${ARGN})
  sraudit_warnings(${folder}_tests)
  gtest_discover_tests(${folder}_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
                       PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=2000" TIMEOUT 300)
endfunction()

sraudit_tests(oracle)
