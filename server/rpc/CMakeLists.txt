find_package(OpenSSL REQUIRED)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-core)
sonde_library(rpc sonde_session sonde_stubs gRPC::grpc++_reflection spdlog::spdlog OpenSSL::Crypto PkgConfig::PROMETHEUS)
# These files are looked up by name alone, so nothing else makes the linker take them from their archives.
target_link_options(sonde_rpc INTERFACE LINKER:--undefined=descriptor_table_sonde_2fv1_2fservice_2eproto
                    LINKER:--undefined=descriptor_table_grpc_2fhealth_2fv1_2fhealth_2eproto)
