/* XXH3 digests. They tell content apart and reveal damage; they do not resist forgery. */
#ifndef FC_BASE_DIGEST_H
#define FC_BASE_DIGEST_H

#include "base/buffer.h"

uint64_t fc_digest(fc_bytes bytes);

/* The same digest, of bytes that come in pieces. */
typedef struct fc_digester fc_digester;
fc_digester *fc_digester_new(void);
void fc_digester_add(fc_digester *digester, fc_bytes bytes);
uint64_t fc_digester_finish(fc_digester *digester); /* Frees it. */

/* The digest of a file's content, read in constant memory. FC_ERR_INPUT: it cannot be read. */
fc_status fc_digest_file(const char *path, uint64_t *digest, fc_error *err);

#endif
