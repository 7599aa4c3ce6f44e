sonde_library(surrogate sonde_space)
