/* Finding the programs and modules that are installed with fedcast. */
#ifndef FC_BASE_INSTALLED_H
#define FC_BASE_INSTALLED_H

/* The real path of the file `name`, if access() grants `mode` on it; or NULL. It is looked for
 * beside this program or library, and in their libexec/fedcast. The caller frees it. */
char *fc_installed_find(const char *name, int mode);

#endif
