find_package(SQLite3 REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(OpenSSL REQUIRED)
sonde_library(store sonde_base SQLite::SQLite3 PostgreSQL::PostgreSQL OpenSSL::Crypto)
