/* Shares out the screen's tile products among blocks, and runs them. */
#include "space/tensor/listing.cuh"
#include "space/tensor/product.cuh"

enum {
    STRIP_STEPS = 400, /* about as many as a strip has, which makes up for the cost of starting one */
    MOST_STRIP_TILES = 32,
    STRIPS_PER_BLOCK = 4, /* at least, so that blocks end at about the same time */
    SHARED_STRIPS = 8     /* side by side, which the blocks at work share in the L2 cache */
};

pk_status pk_screen_tiles(pk_context *context, const tile_screen *screen) {
    return launch_product<survivor_reader>(context, *screen, screen->blocks);
}

/* A block cuts a panel, and a thread makes a strip. Every band goes past a few strips' worth of points before any band
 * goes on to the next, so the blocks that run together need few bands and few points. */
static __global__ void cut_panels(const panel *panels, int strip_tiles, tile_strip *strips) {
    panel own = panels[blockIdx.x];
    int64_t across = divide_up(own.tiles, strip_tiles);
    for (int64_t first = 0; first < across; first += SHARED_STRIPS) {
        int width = (int)PK_MIN(SHARED_STRIPS, across - first);
        for (int i = threadIdx.x; i < own.bands * width; i += BLOCK) {
            int32_t skipped = (int32_t)(first + i % width) * strip_tiles;
            tile_strip strip = {own.first_band + i / width, own.first_tile + skipped,
                                min(strip_tiles, own.tiles - skipped)};
            strips[own.first_strip + first * own.bands + i] = strip;
        }
    }
}

/* Half of the list is kept for what the blocks may add after they last saw room in it. A short list therefore means
 * short strips, and then fewer blocks. */
static int choose_strip_tiles(const pk_context *context, tile_screen *screen, int64_t products) {
    int64_t spare_tiles = screen->capacity / 2 / BAND_ENTRIES;
    int64_t most_blocks = PK_MIN(context->gpu.multiprocessors, spare_tiles / (MOST_TILES_BEHIND + 1));
    screen->blocks = (int)PK_MAX(PK_MIN(most_blocks, products), 1);
    int64_t tiles = PK_MIN(MOST_STRIP_TILES, STRIP_STEPS / screen->steps);
    tiles = PK_MIN(tiles, products / screen->blocks / STRIPS_PER_BLOCK);
    tiles = PK_MIN(tiles, spare_tiles / screen->blocks - MOST_TILES_BEHIND);
    tiles = PK_MAX(tiles, 1);
    screen->nearly_full = screen->capacity - (uint32_t)(screen->blocks * (tiles + MOST_TILES_BEHIND) * BAND_ENTRIES);
    return (int)tiles;
}

pk_status pk_plan_screen(pk_context *context, tile_screen *screen, panel *panels, int count) {
    int64_t products = 0;
    for (int i = 0; i < count; i++) products += (int64_t)panels[i].bands * panels[i].tiles;
    int strip_tiles = choose_strip_tiles(context, screen, products);
    screen->strip_count = 0;
    for (int i = 0; i < count; i++) {
        panels[i].first_strip = screen->strip_count;
        screen->strip_count += panels[i].bands * divide_up(panels[i].tiles, strip_tiles);
    }

    panel *uploaded = PK_SCRATCH(context, panel, count);
    tile_strip *strips = PK_SCRATCH(context, tile_strip, screen->strip_count);
    PK_TRY(context->status);
    screen->panels = uploaded;
    screen->strips = strips;
    PK_TRY(pk_transfer(context, uploaded, panels, count * sizeof *panels));
    PK_TRY(pk_fill(context, screen->progress, 0, sizeof *screen->progress));
    return launch(context, cut_panels, {count, BLOCK}, screen->panels, strip_tiles, strips);
}
