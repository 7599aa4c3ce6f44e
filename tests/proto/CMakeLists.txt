add_test(NAME proto.BreakingChangesAreCaught COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/breaking_test.sh
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
