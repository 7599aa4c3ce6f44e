sonde_test(rpc sonde_web)
