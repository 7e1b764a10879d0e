# The tensorflow engine: a module that fedcast-host loads on demand.
set(cache "$ENV{XDG_CACHE_HOME}")
if(NOT cache)
  set(cache "$ENV{HOME}/.cache")
endif()
set(FEDCAST_TENSORFLOW_PREFIX "${cache}/fedcast/libtensorflow" CACHE PATH
    "The folder that holds libtensorflow's lib/ and include/")

set(library ${FEDCAST_TENSORFLOW_PREFIX}/lib/libtensorflow.so)
set(headers ${FEDCAST_TENSORFLOW_PREFIX}/include)
# The glob makes an existing build notice that the library has come or gone.
file(GLOB found CONFIGURE_DEPENDS ${library})
if(NOT found)
  message(STATUS "No libtensorflow, so no tensorflow engine; `ops/setup tensorflow` adds it")
  return()
endif()

add_library(fedcast-tensorflow MODULE feeds.c fetches.c graph_def.c graph_file.c module.c
                                      repeatable.c session.c)
target_include_directories(fedcast-tensorflow SYSTEM PRIVATE ${headers})
# As flags, or CMake warns that this folder hides system libraries which the module does not use.
set(folder ${FEDCAST_TENSORFLOW_PREFIX}/lib)
target_link_libraries(fedcast-tensorflow PRIVATE fc_engine ${CMAKE_DL_LIBS}
                      "-Wl,-rpath,\"${folder}\",\"${library}\",\"${folder}/libtensorflow_framework.so\"")

# The linker's name for absl::SetMinLogLevel, which holds Abseil's version.
if(EXISTS ${headers}/absl/base/options.h)
  file(STRINGS ${headers}/absl/base/options.h abseil
       REGEX "^#define ABSL_OPTION_INLINE_NAMESPACE_NAME ")
  string(REGEX REPLACE ".* " "" abseil "${abseil}")
endif()
string(LENGTH "${abseil}" length)
target_compile_definitions(fedcast-tensorflow PRIVATE
  FC_SET_MIN_LOG_LEVEL="_ZN4absl${length}${abseil}14SetMinLogLevelENS0_18LogSeverityAtLeastE")

target_link_options(fedcast-tensorflow PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
set_target_properties(fedcast-tensorflow PROPERTIES PREFIX ""
                                                    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS fedcast-tensorflow LIBRARY DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/fedcast)
