/* Preloaded, it makes a process take its SQLite for another version. */
__attribute__((visibility("default"))) const char *sqlite3_libversion(void);

const char *sqlite3_libversion(void) {
    return "3.99.0";
}
