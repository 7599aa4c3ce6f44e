sonde_test(sheets sonde_sheets)
