sonde_test(examples sonde_harness)
