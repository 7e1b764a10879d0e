cmake_minimum_required(VERSION 3.25)
project(fedcast VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Federated computations as a batch pipeline on Kafka")

option(FEDCAST_TESTS "Build the tests" ON)
option(FEDCAST_EXAMPLES "Build the examples and benchmarks" ON)
option(FEDCAST_WERROR "Treat warnings as errors" OFF)
set(FEDCAST_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
# Assertions guard our own invariants and stay on in every build.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE FC_VERSION="${PROJECT_VERSION}")
# Fused multiply-add rounds differently, which would tie results to the compiler's choices.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla -ffp-contract=off)
# Joining neighbouring fields into one vector makes the parsers wait for their own stores.
add_compile_options(-fno-tree-slp-vectorize)
if(FEDCAST_WERROR)
  add_compile_options(-Werror)
endif()
if(FEDCAST_SANITIZE)
  add_compile_options(-fsanitize=${FEDCAST_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FEDCAST_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka>=2.0.2)
pkg_check_modules(AVRO REQUIRED IMPORTED_TARGET avro-c)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.38)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash>=0.8)
pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET libsodium)
find_library(UNISTRING_LIBRARY unistring REQUIRED)

add_subdirectory(lib)
add_subdirectory(stages)
add_subdirectory(tools)
add_subdirectory(ops/packaging)
if(FEDCAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FEDCAST_EXAMPLES)
  add_subdirectory(examples)
endif()
