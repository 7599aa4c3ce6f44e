# Lowest layer first. Each links only to those before it.
foreach(layer base sheets numeric space surrogate analysis strategy store session rpc web)
  add_subdirectory(${layer})
endforeach()

sonde_library(server sonde_rpc sonde_web)
