include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(hwy)
find_dependency(TBB)
find_dependency(rapidcheck)

include(${CMAKE_CURRENT_LIST_DIR}/srauditTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/AddTest.cmake)
