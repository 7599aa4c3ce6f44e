sonde_test(faults sonde_harness sonde_session)
