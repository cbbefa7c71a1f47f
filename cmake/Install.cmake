include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sraudit)
foreach(folder oracle stats adapters properties reports cli api)
  install(TARGETS sraudit_${folder} EXPORT srauditTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY ${folder} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sraudit FILES_MATCHING PATTERN "*.hpp"
          PATTERN "*.cuh" PATTERN sraudit.hpp EXCLUDE PATTERN rapidcheck.hpp EXCLUDE)
endforeach()
install(FILES ${front_headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sraudit)
if(SRAUDIT_CLI)
  install(TARGETS sraudit EXPORT srauditTargets)
endif()

install(EXPORT srauditTargets NAMESPACE sraudit:: DESTINATION ${package_folder})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/srauditConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/srauditConfig.cmake cmake/AddTest.cmake ${PROJECT_BINARY_DIR}/srauditConfigVersion.cmake
        DESTINATION ${package_folder})
