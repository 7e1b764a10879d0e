/* Rows of a column laid out flat, so that another process reads them where they lie. An image is
 * trusted, so it goes only from parent to child. */
#ifndef FC_VALUES_IMAGE_H
#define FC_VALUES_IMAGE_H

#include "values/column.h"

/* Gives the image's size and, unless `image` is NULL, writes it there, aligned as a page is. */
size_t fc_image_write(const fc_column *column, size_t first, size_t count, uint8_t *image);

/* Writes the image of all rows at the start of a file, as fc_pages_move_to_file does, and gives its
 * size. The column's content is lost. */
bool fc_image_move_to_file(fc_column *column, int file, size_t *size);

/* Makes a column of the image's type show its content. From then on it may only be read, made to
 * borrow again, or freed. */
void fc_image_borrow(fc_column *view, const uint8_t *image);

#endif
