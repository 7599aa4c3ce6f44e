sonde_test(e2e sonde_harness)
if(TARGET sonde)
  add_dependencies(e2e_test sonde)
endif()
