embed_files(collsim_core CLUSTER_PRESETS ${CMAKE_CURRENT_LIST_DIR}/presets *.json)
