/* Lists of a file's columns, as users write them: 1-3, 4- or lon,lat. */
#pragma once

#include "io/reader.h"

/* Calls `take` for each column of the list, in the list's order. */
typedef pk_status pk_field_taker(pk_reader *reader, int field);
pk_status pk_take_list(pk_reader *reader, pk_field_taker *take, const char *list);
/* The same, passing over any that the file lacks. */
pk_status pk_take_those_present(pk_reader *reader, pk_field_taker *take, const char *list);

/* How many fields from this one on are the parts of one array, which share its name; 1 for a plain field. */
int pk_count_parts(const pk_reader *reader, int field);

/* For a message: the first few coordinates, or else of all fields, by name or number. */
enum { LIST_LENGTH = 256 };
void pk_list_fields(const pk_reader *reader, bool coordinates, char text[LIST_LENGTH]);
