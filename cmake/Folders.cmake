# Warnings for the project's own code.
function(sraudit_warnings target)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wconversion
                         -Wno-sign-conversion -Wno-missing-field-initializers $<$<BOOL:${SRAUDIT_WERROR}>:-Werror>>)
  # g++ 12 raises these inside std::string when it optimises.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized -Wno-restrict>)
endfunction()

# Compiles the sources of each folder, to a depth of two, as one unit, since most of the time goes to the headers that they
# share. So no two files of a unit may use one name for their private parts.
# -DCMAKE_UNITY_BUILD=OFF compiles each file alone.
function(sraudit_units target)
  if(DEFINED CMAKE_UNITY_BUILD AND NOT CMAKE_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # By default g++ spends a tenth of its time on such units collecting garbage.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=524288>)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(REGEX MATCH "^[^/]+(/[^/]+)?" folder ${folder})
    string(MAKE_C_IDENTIFIER ${folder} unit)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${unit})
  endforeach()
endfunction()

# Makes a source folder, with those in it, the static library sraudit::<folder>; further arguments go to target_link_libraries.
# A link in the build tree lets its headers be included as they are once installed: <sraudit/<folder>/name.hpp>.
function(sraudit_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/sraudit)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/include/sraudit/${folder} SYMBOLIC)

  add_library(sraudit_${folder} STATIC ${sources})
  add_library(sraudit::${folder} ALIAS sraudit_${folder})
  set_property(TARGET sraudit_${folder} PROPERTY EXPORT_NAME ${folder})
  # An audit makes 10^8 evaluations, so it is optimised even inside a project's debug build.
  if(NOT PROJECT_IS_TOP_LEVEL)
    target_compile_options(sraudit_${folder} PRIVATE -O2)
  endif()
  target_compile_features(sraudit_${folder} PUBLIC cxx_std_20)
  target_include_directories(sraudit_${folder} PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
  target_link_libraries(sraudit_${folder} ${ARGN})
  sraudit_warnings(sraudit_${folder})
  sraudit_units(sraudit_${folder})
endfunction()
