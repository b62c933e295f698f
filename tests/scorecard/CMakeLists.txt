# Each NAME.c is a program, scorecard_NAME, together with the sources in a folder NAME/ if any.
file(GLOB scorecards CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS scorecards)
  get_filename_component(name ${source} NAME_WE)
  file(GLOB parts CONFIGURE_DEPENDS ${name}/*.c)
  add_executable(scorecard_${name} EXCLUDE_FROM_ALL ${source} ${parts})
  target_link_libraries(scorecard_${name} PRIVATE test_support)
  add_dependencies(tests scorecard_${name})
endforeach()
