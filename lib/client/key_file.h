/* The file of --key-file: any 32 bytes or more, whose BLAKE2b digest is the key. Space at its end
 * does not count, so an editor's last newline changes nothing. */
#ifndef FC_CLIENT_KEY_FILE_H
#define FC_CLIENT_KEY_FILE_H

#include "base/secret.h"

/* Makes the file if it is missing, for its owner alone. Rivals that both do so get one key. */
fc_status fc_key_file_read(const char *path, fc_secret *key, fc_error *err);

#endif
