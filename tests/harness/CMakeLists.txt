sonde_library(harness sonde_base sonde_client GTest::gmock)
target_compile_definitions(sonde_harness PRIVATE SONDE_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
                                                 SONDE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(sonde_harness sonde-server)
