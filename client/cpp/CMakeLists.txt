sonde_library(client sonde_stubs absl::statusor absl::strings absl::random_random)
target_include_directories(sonde_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
