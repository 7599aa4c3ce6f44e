pkg_check_modules(CLP REQUIRED IMPORTED_TARGET GLOBAL clp)
sonde_library(space sonde_numeric sonde_messages)
target_link_libraries(sonde_space PRIVATE fmt::fmt Boost::headers PkgConfig::CLP)
