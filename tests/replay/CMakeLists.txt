add_library(replay_test_plugin MODULE plugin.c)
target_include_directories(replay_test_plugin PRIVATE ${PROJECT_SOURCE_DIR}/lib/include)

add_library(replay_test_jobs STATIC jobs.c)
target_link_libraries(replay_test_jobs PUBLIC fc_test_support fc_api)
target_compile_definitions(replay_test_jobs PUBLIC PLUGIN="$<TARGET_FILE:replay_test_plugin>")
add_dependencies(replay_test_jobs replay_test_plugin fedcast_program)

fedcast_tests(replay replay_test_jobs)
add_test(NAME replay.queue_api.kafka COMMAND test_replay_queue_api kafka)
set_tests_properties(replay.kafka replay.queue_api.kafka PROPERTIES LABELS kafka TIMEOUT 600)
add_subdirectory(sizes)

# Makes the first C block of a page in docs/ a program that sees only the public headers, and a test.
function(fedcast_page_test page)
  set(path ${PROJECT_SOURCE_DIR}/docs/${page}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX MATCH "```c\n([^`]*)```" block "${text}")
  file(GENERATE OUTPUT ${page}.c CONTENT "${CMAKE_MATCH_1}")
  add_executable(page_${page} ${CMAKE_CURRENT_BINARY_DIR}/${page}.c)
  target_include_directories(page_${page} PRIVATE ${PROJECT_SOURCE_DIR}/lib/include)
  target_link_libraries(page_${page} PRIVATE $<LINK_ONLY:fc_api> ${ARGN})
  add_test(NAME replay.page.${page} COMMAND page_${page})
endfunction()

fedcast_page_test(c-api)
set_tests_properties(replay.page.c-api PROPERTIES PASS_REGULAR_EXPRESSION "^ada: 60\nben: 10\n$")

fedcast_page_test(replay PkgConfig::CMOCKA)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples ${CMAKE_CURRENT_BINARY_DIR}/examples SYMBOLIC)
add_test(NAME replay.page.record
         COMMAND ${PROJECT_SOURCE_DIR}/examples/basket/run --record basket.recording)
set_tests_properties(replay.page.record PROPERTIES FIXTURES_SETUP basket
                     ENVIRONMENT FEDCAST_BUILD=${PROJECT_BINARY_DIR})
set_tests_properties(replay.page.replay PROPERTIES FIXTURES_REQUIRED basket)
