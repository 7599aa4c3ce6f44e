# Without libFuzzer the targets are only compiled, so that they keep up with the code and are linted.
option(SONDE_FUZZ "Link the fuzz targets with libFuzzer; needs clang" OFF)
foreach(name spec requests sheets)
  if(SONDE_FUZZ)
    add_executable(${name}_fuzzer ${name}_fuzzer.cc)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cc)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE sonde_warnings GTest::gmock)
endforeach()
target_link_libraries(spec_fuzzer PRIVATE sonde_space)
target_link_libraries(requests_fuzzer PRIVATE sonde_session)
target_link_libraries(sheets_fuzzer PRIVATE sonde_sheets)

# Clang takes minutes to instrument these unrolled vector loops. The asan preset covers them.
if(SONDE_FUZZ)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/server/numeric/pairwise_loops.cc TARGET_DIRECTORY sonde_numeric
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
endif()
