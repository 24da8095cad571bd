/* The table of file formats. To add one, write a file that defines a pk_format, and list it in format.c. */
#pragma once

#include "core/context.h"

typedef struct {
    const char *name;       /* for --from and --to; NULL if its content alone picks it */
    const char *label;      /* what to call it then */
    const char *extensions; /* each followed by a space */
    const char *signature;  /* what every such file begins with, or NULL */
    bool headerless;        /* its first bytes are numbers, which may look like anything */

    /* Unless NULL, whether a file that begins so is one. */
    bool (*recognise)(const char *bytes, size_t count);
    /* Reads the header and describes the fields. NULL if the format cannot be read. */
    pk_status (*open)(pk_reader *reader);
    /* Appends to the reader's batch: about `wanted` rows, or all that remain if that is negative. */
    pk_status (*read)(pk_reader *reader, int64_t wanted);
    /* Unless NULL, gives pk_read_records() the next `count` records, which the source does not hold as they are. */
    pk_status (*unpack)(pk_reader *reader, int64_t count, const unsigned char **records);
    /* Unless NULL, this checks what follows the last record that the header counts, or in text the last row that
     * more follows. It is pk_expect_end(), or passes over what the header declares and then calls that. */
    pk_status (*after_records)(pk_reader *reader);
    /* Frees the reader's `state`, if it has one. */
    void (*close_reader)(pk_reader *reader);

    /* Unless NULL, refuses before any work if a library that the format needs is missing. */
    pk_status (*check_writable)(pk_context *context);
    /* NULL if the format cannot hold these. */
    pk_status (*write_records)(pk_writer *writer, const pk_records *records);
    pk_status (*write_tree)(pk_writer *writer, const pk_tree_image *image);
    pk_status (*write_frame)(pk_writer *writer, const pk_frame *frame);
    bool single_frame, whole_frames; /* one to a file; each in one call */
    bool has_scale;                  /* it stores coordinates as whole multiples of one */
    /* Of a format whose header has a count: fills in the place left for it; see counted.c. */
    void (*print_count)(char *place, int64_t count);
    /* Unless NULL, writes what had to wait for the last record. Such a file cannot be flushed earlier. */
    pk_status (*finish)(pk_writer *writer);
    /* Frees the writer's `state`, if it has one. */
    void (*close_writer)(pk_writer *writer);
} pk_format;

extern const pk_format pk_text_format, pk_csv_format, pk_tsv_format, pk_npy_format, pk_tree_text_format, pk_kdt_format,
    pk_text_frames_format, pk_extended_xyz_format, pk_xyz_format, pk_ply_format, pk_vtk_format, pk_las_format,
    pk_laz_format, pk_pcd_format, pk_obj_format, pk_kitti_format, pk_fvecs_format, pk_bvecs_format, pk_fbin_format,
    pk_lammps_format, pk_f32_format, pk_f64_format;

bool pk_has_extension(const char *path, const char *extensions);
/* A name such as "f32:D" stands for any with a number there. */
pk_status pk_format_named(pk_context *context, const char *name, bool writing, const pk_format **format);
/* These two give NULL if there is none. */
const pk_format *pk_format_by_signature(const char *bytes, size_t count);
const pk_format *pk_format_by_extension(const char *path);
