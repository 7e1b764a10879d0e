# Run by CPack on the staged files, where Debian's conventions differ from a plain installation's.
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)

file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
execute_process(COMMAND gzip -9n ${share}/man/man1/fedcast.1 COMMAND_ERROR_IS_FATAL ANY)

# Debian has no libtensorflow, so the module would work only on the machine that built it.
file(REMOVE ${share}/../libexec/fedcast/fedcast-tensorflow.so)
