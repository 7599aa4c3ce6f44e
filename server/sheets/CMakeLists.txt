find_library(CSV_LIBRARY csv REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
sonde_library(sheets sonde_base sonde_messages ${CSV_LIBRARY} ${UTF8PROC_LIBRARY})
