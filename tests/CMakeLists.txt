find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Tests spend their time in the libraries, and compile three times faster unoptimised.
add_compile_options(-O0)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

# Makes the program NAME_test from the current folder's sources, linked to the given libraries.
function(sonde_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE sonde_warnings GTest::gmock GTest::gtest_main ${ARGN})
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
                       PROPERTIES TIMEOUT 300 ENVIRONMENT OPENBLAS_NUM_THREADS=1)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
