sonde_test(analysis sonde_analysis)
