sonde_library(rpc sonde_session sonde_stubs gRPC::grpc++_reflection spdlog::spdlog)
