sonde_library(web sonde_rpc)
