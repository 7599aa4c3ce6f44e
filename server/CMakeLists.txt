# Lowest layer first. Each links only to those before it.
foreach(layer base sheets numeric space surrogate analysis strategy store session rpc web)
  add_subdirectory(${layer})
endforeach()

sonde_library(server sonde_rpc sonde_web)

find_package(CLI11 CONFIG REQUIRED)
add_executable(sonde-server main.cc)
target_link_libraries(sonde-server PRIVATE sonde_server sonde_warnings CLI11::CLI11)
target_compile_definitions(sonde-server PRIVATE SONDE_VERSION="${PROJECT_VERSION}")
