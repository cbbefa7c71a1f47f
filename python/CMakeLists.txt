find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE sraudit::cli fmt::fmt)
# The engine's symbols stay private, so that they cannot meet those of another extension or of a kernel.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
sraudit_warnings(_core)
install(TARGETS _core LIBRARY DESTINATION sraudit COMPONENT python)

add_custom_command(TARGET _core POST_BUILD COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/write_options.py
                   $<TARGET_FILE_DIR:_core>)
install(FILES $<TARGET_FILE_DIR:_core>/_typed_options.py DESTINATION sraudit COMPONENT python)
