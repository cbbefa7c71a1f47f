# scripts/fuzz builds this. It has just the parsers' own sources, as sanitized code is slow to compile.
set(patterns adapters/arrays adapters/files/* adapters/formula adapters/kernel adapters/limits adapters/pipe/forms
             sharing/books* sharing/checkpoint sharing/checksum properties/contract/layout)
list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
file(GLOB parsers CONFIGURE_DEPENDS ${patterns})
add_library(fuzz_target OBJECT EXCLUDE_FROM_ALL parsers.cpp)
target_link_libraries(fuzz_target PUBLIC sraudit::oracle)
sraudit_warnings(fuzz_target)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=fuzzer")
  add_executable(fuzz_parsers ${parsers})
  target_link_libraries(fuzz_parsers PRIVATE fuzz_target fmt::fmt Boost::headers nlohmann_json::nlohmann_json
                         -fsanitize=fuzzer)
endif()
