cmake_minimum_required(VERSION 3.25)
project(rapidcheck_example LANGUAGES CXX)

find_package(sraudit REQUIRED)

add_executable(cast_properties cast_properties.cpp)
target_link_libraries(cast_properties PRIVATE sraudit::sraudit)

enable_testing()
add_test(NAME cast_properties COMMAND cast_properties)
