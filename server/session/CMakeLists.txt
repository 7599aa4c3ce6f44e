sonde_library(session sonde_store sonde_strategy absl::btree absl::inlined_vector absl::random_random)
