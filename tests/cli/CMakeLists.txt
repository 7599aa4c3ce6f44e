sonde_test(cli sonde_harness sonde_cli)
add_dependencies(cli_test sonde)
