# One process for all its tests, which share a PostgreSQL server.
add_executable(store_test store_test.cc)
target_link_libraries(store_test PRIVATE sonde_warnings sonde_store protobuf::libprotobuf GTest::gmock GTest::gtest_main)
add_test(NAME store COMMAND store_test)
set_tests_properties(store PROPERTIES TIMEOUT 600)
