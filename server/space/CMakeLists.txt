sonde_library(space sonde_numeric sonde_messages fmt::fmt Boost::headers)
