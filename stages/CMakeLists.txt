fedcast_layer(stages USES aggregate table)

# Of the runner and what lies under it, a stage sees these headers alone: no queue, and no file.
set(contract ${PROJECT_BINARY_DIR}/layers/stage_contract)
foreach(header runner/stage.h queue/topic.h db/server_db.h db/received_slices.h db/slice_store.h)
  cmake_path(GET header PARENT_PATH folder)
  file(MAKE_DIRECTORY ${contract}/${folder})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/lib/${header} ${contract}/${header} SYMBOLIC)
endforeach()
target_include_directories(fc_stages PRIVATE ${contract})
target_link_libraries(fc_stages INTERFACE fc_runner)
