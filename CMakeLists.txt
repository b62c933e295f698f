cmake_minimum_required(VERSION 3.18)
project(collsim VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Discrete-event simulator of GPU collective communication")

option(COLLSIM_TESTS "Build the tests, if cmocka is installed" ON)
option(COLLSIM_WERROR "Treat warnings as errors" OFF)
option(COLLSIM_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_XOPEN_SOURCE=700 COLLSIM_VERSION="${PROJECT_VERSION}")
# Fused multiply-add rounds differently, and results must not depend on the processor.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2
                    -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla -Wwrite-strings)
# For base/vectors.h. GCC vectorises no comparison that has to keep the floating-point
# flags, which nothing reads. Clang warns of a loop that stays as it is, as under a sanitizer.
add_compile_options(-fopenmp-simd -fno-trapping-math $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
if(COLLSIM_WERROR)
  add_compile_options(-Werror)
endif()
if(COLLSIM_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
  add_compile_options(${sanitizers} -fno-sanitize-recover=all -g)
  add_compile_definitions(COLLSIM_SANITIZE)
  add_link_options(${sanitizers})
endif()
add_link_options(LINKER:--as-needed)

find_package(GSL REQUIRED)
find_package(EXPAT REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)
find_library(CJSON_LIBRARY cjson REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(ICU_LIBRARY icuuc REQUIRED)
find_library(YAJL_LIBRARY yajl REQUIRED)
find_library(EV_LIBRARY ev REQUIRED)

include(GNUInstallDirs)
include(base/embed.cmake)

set(library_folders base sim traces topology collectives workloads analyzer run studies api)
list(TRANSFORM library_folders APPEND /*.c OUTPUT_VARIABLE library_patterns)
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS ${library_patterns})
add_library(collsim_core STATIC ${library_sources})
# The shared library is linked from the same objects.
set_target_properties(collsim_core PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(collsim_core PRIVATE -fno-semantic-interposition)
target_include_directories(collsim_core PUBLIC ${PROJECT_SOURCE_DIR} api/include)
target_link_libraries(collsim_core PUBLIC ${CJSON_LIBRARY} ${CSV_LIBRARY} ${ICU_LIBRARY}
                      ${YAJL_LIBRARY} ZLIB::ZLIB GSL::gsl EXPAT::EXPAT Threads::Threads m)
foreach(folder IN LISTS library_folders)
  include(${folder}/data.cmake OPTIONAL)
endforeach()

add_subdirectory(api)
add_subdirectory(cli)
include(cli/package.cmake)

if(COLLSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
