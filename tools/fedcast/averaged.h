/* The column of a client's data that the starter job averages. */
#ifndef FC_TOOL_AVERAGED_H
#define FC_TOOL_AVERAGED_H

#include "values/column.h"

/* It owns its texts. */
typedef struct fc_averaged {
    char *table;  /* As SQL sees the parameter `data`. */
    char *column; /* NULL if there is nothing to average, and each row counts as 1. */
    fc_dtype dtype;
    bool is_optional;
    char *c_path;      /* An fc_in for the column, or for the table, in terms of `in`. */
    bool is_vector;    /* Its rows are the elements of one tensor. */
    char *python_path; /* The column, or else the number of rows, in terms of `data`. */
} fc_averaged;

void fc_averaged_free(fc_averaged *averaged);

typedef struct fc_averaged_choice fc_averaged_choice;

/* Borrows `data`, a column of clients. */
fc_averaged_choice *fc_averaged_choice_new(const fc_column *data);

/* Looks at the clients that are now in `data`: a column is passed over if it holds a number that
 * would fail its client, such as NaN, or nothing but missing values. */
void fc_averaged_choice_note(fc_averaged_choice *choice);

fc_averaged fc_averaged_choice_take(fc_averaged_choice *choice); /* Frees `choice`. */

#endif
