#include "io/format.h"
#include "io/ply.h"

const pk_format pk_ply_format = {.name = "ply",
                                 .extensions = "ply ",
                                 .write_records = pk_write_ply,
                                 .write_frame = pk_write_ply_frame,
                                 .single_frame = true,
                                 .print_count = pk_print_ply_count};
