# commands/NAME.c defines `const Command NAME_command`; nothing else needs to list it.
file(GLOB command_sources CONFIGURE_DEPENDS commands/*.c)
set(declarations "")
set(rows "")
foreach(source IN LISTS command_sources)
  get_filename_component(name ${source} NAME_WE)
  string(APPEND declarations "extern const Command ${name}_command;\n")
  string(APPEND rows "&${name}_command, ")
endforeach()
file(CONFIGURE OUTPUT command_table.c CONTENT
     "#include \"cli/command.h\"\n${declarations}const Command *const COMMANDS[] = {${rows}NULL};\n")

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.c)
list(FILTER cli_sources EXCLUDE REGEX "/cli/(main\\.c|manual/[^/]*|sweep/mpi/relay\\.c)$")
add_library(collsim_commands OBJECT ${cli_sources} ${CMAKE_CURRENT_BINARY_DIR}/command_table.c)
target_link_libraries(collsim_commands PUBLIC collsim_core ${EV_LIBRARY})
add_executable(collsim main.c)
target_link_libraries(collsim PRIVATE collsim_commands)
set_target_properties(collsim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
embed_files(collsim_commands SWEEP_WEB_FILES ${CMAKE_CURRENT_SOURCE_DIR}/sweep/results/web *.html *.css *.js)

install(TARGETS collsim)

add_subdirectory(manual)

# Only collsim-mpi links MPI. collsim starts it under mpirun, from its own folder or from libexec.
set(relay_folder ${CMAKE_INSTALL_LIBEXECDIR}/collsim)
file(RELATIVE_PATH relay_from_program ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_LIBEXECDIR}/collsim)
set_source_files_properties(sweep/mpi/ranks.c PROPERTIES COMPILE_DEFINITIONS
                            RELAY_FOLDER_FROM_PROGRAM="${relay_from_program}")
option(COLLSIM_MPI "Let sweeps run under mpirun, if MPI is installed" ON)
if(COLLSIM_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(COLLSIM_MPI AND MPI_C_FOUND)
  add_executable(collsim-mpi sweep/mpi/relay.c sweep/run/line_socket.c)
  target_include_directories(collsim-mpi PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(collsim-mpi PRIVATE MPI::MPI_C)
  set_target_properties(collsim-mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(collsim collsim-mpi)
  install(TARGETS collsim-mpi DESTINATION ${relay_folder})
else()
  message(STATUS "Building without MPI, so sweeps span machines only by --shard")
endif()
