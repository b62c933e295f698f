# The man page and the shells' completion are written from the program's own tables.
add_executable(write_manual main.c man_page.c completion.c)
target_link_libraries(write_manual PRIVATE collsim_commands)

set(pages collsim.1 collsim.bash _collsim)
list(TRANSFORM pages PREPEND ${CMAKE_CURRENT_BINARY_DIR}/ OUTPUT_VARIABLE paths)
add_custom_command(OUTPUT ${paths} COMMAND write_manual ${paths} DEPENDS write_manual VERBATIM)
add_custom_target(manual ALL DEPENDS ${paths})

install(FILES ${CMAKE_CURRENT_BINARY_DIR}/collsim.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/collsim.bash RENAME collsim
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh looks in site-functions under /usr/local, but in vendor-completions under /usr.
foreach(folder site-functions vendor-completions)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_collsim
          DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
endforeach()
