sonde_test(strategy sonde_strategy)
