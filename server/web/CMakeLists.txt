find_package(OpenSSL REQUIRED)
add_subdirectory(dashboard)
sonde_library(web sonde_rpc sonde_sheets sonde_dashboard Boost::headers OpenSSL::SSL)
