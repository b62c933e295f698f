# libcollsim.so, with its headers, collsim.pc and a CMake package. All find each other by relative
# paths, so an installed tree can be moved.

# Raise this when a public function, enumerator or struct changes in a way that needs a recompile.
set(abi_version 0)

add_library(collsim_shared SHARED $<TARGET_OBJECTS:collsim_core>)
add_dependencies(collsim_shared collsim_core)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/package/exports.map)
set_target_properties(
  collsim_shared
  PROPERTIES OUTPUT_NAME collsim EXPORT_NAME collsim LINKER_LANGUAGE C
             VERSION ${PROJECT_VERSION} SOVERSION ${abi_version} LINK_DEPENDS ${exports}
             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
get_target_property(core_dependencies collsim_core LINK_LIBRARIES)
target_link_libraries(collsim_shared PRIVATE ${core_dependencies})
target_link_options(collsim_shared PRIVATE LINKER:--version-script=${exports})
target_include_directories(
  collsim_shared INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
add_library(collsim::collsim ALIAS collsim_shared)

install(TARGETS collsim_shared EXPORT collsim)
install(DIRECTORY include/ TYPE INCLUDE)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/collsim)
write_basic_package_version_file(collsim-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT collsim NAMESPACE collsim:: FILE collsim-config.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/collsim-config-version.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(package/collsim.pc.in collsim.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/collsim.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
