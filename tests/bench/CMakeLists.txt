add_subdirectory(speed)

add_executable(kernels_bench kernels.cc)
target_link_libraries(kernels_bench PRIVATE sonde_warnings sonde_numeric)
