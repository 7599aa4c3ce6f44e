find_package(CLI11 CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)

# Finding gRPC finds re2.
sonde_library(cli sonde_client sonde_server sonde_sheets absl::time Boost::headers fmt::fmt yaml-cpp re2::re2)
target_include_directories(sonde_cli PUBLIC ${PROJECT_SOURCE_DIR}/client)

add_executable(sonde main.cc)
target_link_libraries(sonde PRIVATE sonde_cli sonde_warnings CLI11::CLI11)
target_compile_definitions(sonde PRIVATE SONDE_VERSION="${PROJECT_VERSION}")
# Parsing arguments takes no time, and optimising CLI11 takes long.
target_compile_options(sonde PRIVATE -O0)
