if(TARGET install_tree)
  add_dependencies(install_tree collsim_shared manual)
  target_compile_definitions(install_tree PRIVATE BUILD_DIR="${PROJECT_BINARY_DIR}"
                                                  LIBRARY_FOLDER="${CMAKE_INSTALL_LIBDIR}")
endif()
