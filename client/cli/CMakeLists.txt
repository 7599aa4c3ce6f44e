sonde_library(cli sonde_client sonde_server)
