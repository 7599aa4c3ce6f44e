# A sanitized library cannot be linked by a plain project.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_test(NAME install.RunsACampaignOutsideTheCheckout COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR})
  set_tests_properties(install.RunsACampaignOutsideTheCheckout PROPERTIES TIMEOUT 300)
endif()
