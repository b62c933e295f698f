embed_files(collsim_core WEB_FILES ${CMAKE_CURRENT_LIST_DIR}/report/web *.html *.css *.js)
