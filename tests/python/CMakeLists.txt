# Debian's packages are for its own interpreter, which need not be the first on PATH.
find_program(SONDE_PYTHON python3 HINTS /usr/bin REQUIRED)
add_test(NAME python.package COMMAND ${SONDE_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python.package PROPERTIES TIMEOUT 900
                     ENVIRONMENT SONDE_SERVER_PROGRAM=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sonde-server)
