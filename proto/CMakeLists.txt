# Messages and gRPC stubs are separate targets, so that numerical code links no gRPC.
find_path(GOOGLE_RPC_PROTOS google/rpc/status.proto REQUIRED PATHS /usr/share/gocode/src/github.com/gogo/googleapis)
find_path(GRPC_HEALTH_PROTOS grpc/health/v1/health.proto REQUIRED PATHS /usr/share/grpc-proto)

set(out ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${out})

# Compiles ROOT/FILE with protoc and appends the C++ source to the list LIST. KIND is "pb" or "grpc.pb".
function(sonde_generate list kind root file)
  string(REGEX REPLACE "proto$" ${kind} stem ${out}/${file})
  set(flags --cpp_out=${out})
  if(kind STREQUAL "grpc.pb")
    set(flags --grpc_out=${out} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  add_custom_command(OUTPUT ${stem}.cc ${stem}.h DEPENDS ${root}/${file}
                     COMMAND protobuf::protoc -I${root} -I${CMAKE_CURRENT_SOURCE_DIR} ${flags} ${root}/${file})
  set(${list} ${${list}} ${stem}.cc PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.proto)
foreach(proto ${protos})
  sonde_generate(messages pb ${CMAKE_CURRENT_SOURCE_DIR} ${proto})
endforeach()
add_library(sonde_messages STATIC ${messages})
target_include_directories(sonde_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
target_link_libraries(sonde_messages PUBLIC protobuf::libprotobuf)

sonde_generate(stubs grpc.pb ${CMAKE_CURRENT_SOURCE_DIR} sonde/v1/service.proto)
sonde_generate(stubs pb ${GOOGLE_RPC_PROTOS} google/rpc/status.proto)
sonde_generate(stubs pb ${GOOGLE_RPC_PROTOS} google/rpc/error_details.proto)
sonde_generate(stubs pb ${GRPC_HEALTH_PROTOS} grpc/health/v1/health.proto)
add_library(sonde_stubs STATIC ${stubs})
target_link_libraries(sonde_stubs PUBLIC sonde_messages gRPC::grpc++)

set_target_properties(sonde_messages sonde_stubs PROPERTIES UNITY_BUILD OFF)
add_custom_target(sonde_generated DEPENDS ${messages} ${stubs})
