set(BLA_VENDOR OpenBLAS)
find_package(LAPACK REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(NLopt CONFIG REQUIRED)
sonde_library(numeric sonde_base LAPACK::LAPACK hwy::hwy NLopt::nlopt Boost::headers)
# No -march anywhere: products go to OpenBLAS and element-wise loops to Highway, which both choose at run time.
target_compile_definitions(sonde_numeric PUBLIC EIGEN_USE_BLAS)
set_source_files_properties(pairwise_loops.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
