cmake_minimum_required(VERSION 3.18)
project(embed C)

find_package(collsim 0.1 REQUIRED)
add_executable(embed main.c)
target_link_libraries(embed PRIVATE collsim::collsim)
