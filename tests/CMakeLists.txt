pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(fc_test_support STATIC support/support.c support/cli.c)
target_include_directories(fc_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(fc_test_support PUBLIC FC_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  FC_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(fc_test_support PUBLIC fc_base PkgConfig::CMOCKA m)

add_library(c11_threads MODULE EXCLUDE_FROM_ALL support/c11_threads.c)
target_compile_options(c11_threads PRIVATE -fno-sanitize=all)
target_link_options(c11_threads PRIVATE -fno-sanitize=all)

# Its test compiles it anew; this is for the warnings.
add_library(fc_large_values_job OBJECT crosscheck/large_values.c)
target_include_directories(fc_large_values_job PRIVATE ${PROJECT_SOURCE_DIR}/lib/include)

# Makes each test_*.c of the current folder a cmocka program, linked with the given targets and
# registered with ctest as GROUP.NAME.
function(fedcast_tests group)
  file(GLOB sources CONFIGURE_DEPENDS test_*.c)
  foreach(source ${sources})
    cmake_path(GET source STEM stem)
    string(REGEX REPLACE "^test_" "" name ${stem})
    add_executable(test_${group}_${name} ${source})
    target_link_libraries(test_${group}_${name} PRIVATE fc_test_support ${ARGN})
    add_test(NAME ${group}.${name} COMMAND test_${group}_${name})
    set_tests_properties(${group}.${name} PROPERTIES TIMEOUT 600)
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
