add_library(proof_kernels MODULE kernels.cpp habits.cpp)
target_include_directories(proof_kernels PRIVATE ${PROJECT_BINARY_DIR}/include)
sraudit_warnings(proof_kernels)

add_executable(proofs_tests checkpoint_test.cpp isolation_test.cpp proofs_test.cpp)
target_link_libraries(proofs_tests PRIVATE sraudit::cli fmt::fmt GTest::gmock GTest::gtest_main)
target_compile_definitions(proofs_tests PRIVATE KERNELS="$<TARGET_FILE:proof_kernels>" COMMAND="$<TARGET_FILE:sraudit>"
                           RELEASED="${PROJECT_SOURCE_DIR}/tests/released"
                           MPIRUN="$<$<TARGET_EXISTS:sraudit-mpi>:${MPIEXEC_EXECUTABLE}>")
target_compile_options(proofs_tests PRIVATE -O1)
add_dependencies(proofs_tests sraudit proof_kernels)
sraudit_warnings(proofs_tests)
gtest_discover_tests(proofs_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
