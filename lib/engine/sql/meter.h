/* Counts SQLite's heap and temporary files against the budget of the call that a thread is making.
 */
#ifndef FC_ENGINE_SQL_METER_H
#define FC_ENGINE_SQL_METER_H

#include "engine/budget.h"

/* Gives SQLite the counting allocator, which only works before SQLite is first used. A program
 * that used it earlier keeps its allocator, and has only results and files counted. */
void fc_sql_meter_install(void);

/* The name of a VFS whose temporary files are counted. */
const char *fc_sql_meter_vfs(void);

/* Makes `budget`, which may be NULL, this thread's, and gives the one before. */
fc_budget *fc_sql_meter_swap(fc_budget *budget);
fc_budget *fc_sql_meter_budget(void);

/* For when SQLite gave NULL for `bytes`. It returns only if the call has an overrun to fail with.
 */
void fc_sql_meter_note_refusal(size_t bytes);

#endif
