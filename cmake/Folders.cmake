# Warnings for the project's own code.
function(sraudit_warnings target)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wconversion
                         -Wno-sign-conversion -Wno-missing-field-initializers $<$<BOOL:${SRAUDIT_WERROR}>:-Werror>>)
  # g++ 12 raises these inside std::string when it optimises.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized -Wno-restrict>)
endfunction()

# Makes a source folder the static library sraudit::<folder>; further arguments go to target_link_libraries.
# A link in the build tree lets its headers be included as they are once installed: <sraudit/<folder>/name.hpp>.
function(sraudit_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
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
endfunction()
