# Bundles the dashboard into a C++ source. It works on a copy in the build folder, with only the run-time packages,
# so builds share nothing with each other or with the linters.
find_program(NPM npm REQUIRED)
find_program(NODE node REQUIRED)

set(here ${CMAKE_CURRENT_BINARY_DIR})
set(manifests ${PROJECT_SOURCE_DIR}/package.json ${PROJECT_SOURCE_DIR}/package-lock.json)
add_custom_command(OUTPUT ${here}/installed DEPENDS ${manifests} COMMENT "Installing the dashboard's packages"
                   COMMAND ${CMAKE_COMMAND} -E copy ${manifests} ${here}
                   COMMAND ${NPM} ci --omit=dev --ignore-scripts --no-audit --no-fund --prefer-offline --loglevel=error
                   COMMAND ${CMAKE_COMMAND} -E touch installed)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
set(embedded ${PROJECT_BINARY_DIR}/generated/dashboard.cc)
add_custom_command(OUTPUT ${embedded} DEPENDS ${here}/installed bundle.js ${sources} COMMENT "Bundling the dashboard"
                   COMMAND ${CMAKE_COMMAND} -E rm -rf src
                   COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/src src
                   COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/bundle.js .
                   COMMAND ${NODE} bundle.js ${embedded})

add_library(sonde_dashboard STATIC ${embedded})
target_link_libraries(sonde_dashboard PUBLIC sonde_base)
set_target_properties(sonde_dashboard PROPERTIES UNITY_BUILD OFF)
