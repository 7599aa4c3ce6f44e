sonde_test(surrogate sonde_surrogate)
