add_test(NAME dashboard.InChromium
         COMMAND ${PROJECT_SOURCE_DIR}/node_modules/.bin/playwright test --config=${CMAKE_CURRENT_SOURCE_DIR}
                 --output=${CMAKE_CURRENT_BINARY_DIR}/results)
set_tests_properties(dashboard.InChromium PROPERTIES TIMEOUT 1200 ENVIRONMENT SONDE_PROGRAM=$<TARGET_FILE:sonde-server>)
