find_library(CSV_LIBRARY csv REQUIRED)
sonde_library(sheets sonde_base sonde_messages ${CSV_LIBRARY})
