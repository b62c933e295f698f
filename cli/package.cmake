# What is installed beside the program and the library, and the Debian package of it all.

# quickstart.sh builds from source, which an installed copy has no use for.
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/collsim USE_SOURCE_PERMISSIONS
        PATTERN quickstart.sh EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC OPTIONAL)
install(FILES LICENSE TYPE DOC RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES /\\.git/ ^${PROJECT_BINARY_DIR}/)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The collsim maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Predicts the time of NCCL collectives and of training iterations on GPU
clusters, sweeps topologies and algorithms, and finds slow ranks. This package
holds the program, the C library with its headers, and the examples.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
