sonde_library(client sonde_stubs absl::statusor)
