sonde_test(space sonde_space)
