add_executable(agreement EXCLUDE_FROM_ALL agreement.c)
target_link_libraries(agreement PRIVATE test_support)
add_dependencies(tests agreement)
