sonde_library(store sonde_base)
