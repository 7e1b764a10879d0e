# cmake -DROOT=SOURCE_TREE -DMUTANT=FILE -DOUT=FILE.c -P mutate.cmake
# Writes a copy of a source file with one planted fault. A mutant sets `source`, `right` and `wrong`.
include(${MUTANT})
file(READ ${ROOT}/${source} text)
string(FIND "${text}" "${right}" first)
string(FIND "${text}" "${right}" last REVERSE)
if(first EQUAL -1 OR NOT first EQUAL last)
  message(FATAL_ERROR "${MUTANT} no longer applies: ${source} must hold this once:\n${right}")
endif()
string(REPLACE "${right}" "${wrong}" text "${text}")
file(WRITE ${OUT} "${text}")
