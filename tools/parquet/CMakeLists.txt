# The Parquet module: Apache Arrow's library behind the Arrow C interfaces, loaded on demand.
set(cache "$ENV{XDG_CACHE_HOME}")
if(NOT cache)
  set(cache "$ENV{HOME}/.cache")
endif()
set(FEDCAST_PARQUET_PREFIX "${cache}/fedcast/libparquet" CACHE PATH
    "The folder that holds libarrow's and libparquet's lib/ and include/")

# The glob makes an existing build notice that the libraries have come or gone.
file(GLOB libraries CONFIGURE_DEPENDS ${FEDCAST_PARQUET_PREFIX}/lib/libarrow.so.*
                                      ${FEDCAST_PARQUET_PREFIX}/lib/libparquet.so.*)
if(NOT FEDCAST_PARQUET_PREFIX OR NOT libraries)
  message(STATUS "No libparquet, so no Parquet; `ops/setup parquet` adds it")
  return()
endif()

enable_language(CXX)
get_directory_property(options COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX "-prototypes$") # Those are C's alone.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")
set(CMAKE_CXX_FLAGS_RELWITHDEBINFO "-O2 -g1")

add_library(fedcast-parquet MODULE module.cc)
target_include_directories(fedcast-parquet PRIVATE ${PROJECT_SOURCE_DIR}/lib
                                                   ${PROJECT_SOURCE_DIR}/lib/include)
target_include_directories(fedcast-parquet SYSTEM PRIVATE ${FEDCAST_PARQUET_PREFIX}/include)
# The library is built so, and its headers must agree with it.
target_compile_definitions(fedcast-parquet PRIVATE NDEBUG)
target_link_libraries(fedcast-parquet PRIVATE ${libraries})
set_target_properties(fedcast-parquet PROPERTIES
                      PREFIX "" CXX_STANDARD 20 CXX_EXTENSIONS OFF CXX_VISIBILITY_PRESET hidden
                      INSTALL_RPATH "$ORIGIN" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Debian has no libparquet, so an installation carries its own.
install(TARGETS fedcast-parquet LIBRARY DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/fedcast)
install(FILES ${libraries} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/fedcast)
install(DIRECTORY ${FEDCAST_PARQUET_PREFIX}/licenses/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/arrow
        OPTIONAL)
