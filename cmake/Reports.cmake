# The pages' style sheets and scripts are compiled in, each as a string literal that a source can include.
file(GLOB assets CONFIGURE_DEPENDS reports/html/*.css reports/html/*.js)
foreach(asset ${assets})
  cmake_path(GET asset FILENAME name)
  file(READ ${asset} contents)
  file(CONFIGURE OUTPUT assets/${name}.inc CONTENT "R\"asset(@contents@)asset\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${asset})
endforeach()
target_include_directories(sraudit_reports PRIVATE ${PROJECT_BINARY_DIR}/assets)
