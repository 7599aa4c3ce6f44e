sonde_test(session sonde_session)
target_compile_definitions(session_test PRIVATE SONDE_FORMATS="${CMAKE_CURRENT_SOURCE_DIR}/formats")
