find_package(Eigen3 3.4 CONFIG REQUIRED)
sonde_library(base Eigen3::Eigen Threads::Threads fmt::fmt absl::status absl::statusor absl::strings absl::cord
              absl::flat_hash_map absl::flat_hash_set absl::function_ref)
target_include_directories(sonde_base PUBLIC ${PROJECT_SOURCE_DIR}/server)
