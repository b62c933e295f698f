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
add_executable(collsim ${cli_sources} ${CMAKE_CURRENT_BINARY_DIR}/command_table.c)
target_link_libraries(collsim PRIVATE collsim_core ${EV_LIBRARY})
set_target_properties(collsim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
