/* Random uses of buffers. Usage: pool_random FIRST_SEED SEEDS STEPS SIZE_IN_KIB
 *
 * Each seed has a context of its own. It begins as a program that a pool can serve, and then does some of the
 * things that a pool must mind. A line that has "wrong" in it tells of contents that the commands do not
 * explain. With TEST_NEW_IS_ZERO, what was never written must read as zeros. */
#include "buffers.h"

#include <pthread.h>

enum {
    SLOTS = 5,
    PARTS = 4,
    QUEUES = 3,
    PLAYERS = 3,
    MAX_STEPS = 1000,
    SAMPLE = 16,
};

/* Each part of a buffer holds one number in all its words. */
struct slot {
    cl_mem handle;
    cl_uint part_words;
    bool known[PARTS];
    cl_uint values[PARTS];
    cl_event last; /* NULL if no command has used it */
    atomic_bool *died;
};

struct reading {
    int step;
    cl_uint expected;
    cl_uint words[SAMPLE];
    cl_event done;
};

struct world {
    cl_context context;
    cl_device_id devices[2];
    cl_uint device_count;
    cl_program program;
    unsigned hazards; /* a bit for each */
};

/* One thread. It shares the context and the first queue with the others. */
struct player {
    const struct world *world;
    pthread_t thread;
    unsigned random;
    bool is_alone;
    int step;
    cl_kernel kernel;
    cl_command_queue queues[QUEUES];
    unsigned queue_count;
    struct slot slots[SLOTS];
    struct reading readings[2 * MAX_STEPS + SLOTS];
    size_t reading_count;
    atomic_bool *deaths;
    size_t death_count;
    FILE *out;
    char *text;
    size_t text_size;
};

static int steps;
static size_t base_size;
static bool new_is_zero;
static cl_device_type device_type;
static cl_uint short_delay;

static unsigned choose(struct player *player, unsigned count)
{
    return (unsigned)rand_r(&player->random) % count;
}

static cl_command_queue any_queue(struct player *player)
{
    return player->queues[choose(player, player->queue_count)];
}

static void follow(struct slot *slot, cl_event event)
{
    CHECK(clRetainEvent(event));
    if (slot->last)
        CHECK(clReleaseEvent(slot->last));
    slot->last = event;
}

/* Each command waits for the last one on its buffers, and for nothing else. Another queue may wait for it. */
static void submitted(cl_command_queue queue, cl_event event, struct slot *slot, struct slot *other)
{
    follow(slot, event);
    if (other)
        follow(other, event);
    CHECK(clReleaseEvent(event));
    CHECK(clFlush(queue));
}

#define WAITS(slot) (slot)->last != NULL, (slot)->last ? &(slot)->last : NULL

static void forget(struct slot *slot)
{
    if (slot->last)
        CHECK(clReleaseEvent(slot->last));
    *slot = (struct slot){0};
}

static void release(struct player *player, struct slot *slot)
{
    if (slot->handle)
        CHECK(clReleaseMemObject(slot->handle));
    /* While other threads are in the driver, NVIDIA's calls some destructors later. */
    if (slot->died && !slot->last && player->is_alone)
        fprintf(player->out, "%d: an unused buffer died without a further call: %d\n", player->step,
                buffers_await(slot->died));
    forget(slot);
}

static void create(struct player *player, struct slot *slot, size_t size)
{
    const cl_mem_properties none[] = {0};
    cl_context context = player->world->context;
    cl_mem_flags flags = choose(player, 8) ? CL_MEM_READ_WRITE : 0, seen_flags;
    unsigned way = choose(player, 12);
    cl_int status;
    release(player, slot);
    slot->handle = way > 1
                       ? clCreateBuffer(context, flags, size, NULL, &status)
                       : clCreateBufferWithProperties(context, way ? none : NULL, flags, size, NULL, &status);
    CHECK(status);
    slot->part_words = size / PARTS / sizeof(cl_uint);
    memset(slot->known, new_is_zero && size >= base_size, sizeof slot->known);
    size_t seen_size, properties = 0;
    CHECK(clGetMemObjectInfo(slot->handle, CL_MEM_FLAGS, sizeof seen_flags, &seen_flags, NULL));
    CHECK(clGetMemObjectInfo(slot->handle, CL_MEM_SIZE, sizeof seen_size, &seen_size, NULL));
    status = clGetMemObjectInfo(slot->handle, CL_MEM_PROPERTIES, 0, NULL, &properties);
    fprintf(player->out, "%d: size %zu, flags %d, properties %d %zu\n", player->step, seen_size,
            (int)seen_flags, status, properties);
}

static void renew(struct player *player, struct slot *slot)
{
    const size_t sizes[] = {base_size,        base_size,     base_size, base_size,
                            base_size + 4099, 2 * base_size, 1024};
    create(player, slot, sizes[choose(player, COUNT_OF(sizes))]);
}

static void store_on(struct player *player, cl_command_queue queue, struct slot *slot, unsigned part,
                     cl_uint delay, cl_event gate)
{
    struct slot *from = &player->slots[choose(player, SLOTS)];
    if (from == slot || from->part_words != slot->part_words || !from->known[part])
        from = NULL;
    cl_event all[] = {slot->last, from ? from->last : NULL, gate}, waits[COUNT_OF(all)], event;
    cl_uint wait_count = 0, value = 1 + choose(player, 1000000);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (all[i] && (i != 1 || all[1] != all[0]))
            waits[wait_count++] = all[i];
    }
    buffers_set(player->kernel, (struct store){slot->handle, from ? from->handle : NULL, value,
                                               part * slot->part_words, slot->part_words, delay});
    CHECK(buffers_launch(queue, player->kernel, wait_count, waits, &event));
    slot->values[part] = value + (from ? from->values[part] : 0);
    slot->known[part] = true;
    submitted(queue, event, slot, from);
}

static void store(struct player *player, struct slot *slot)
{
    unsigned part = choose(player, PARTS);
    cl_uint delay = choose(player, 4) ? 0 : short_delay;
    store_on(player, any_queue(player), slot, part, delay, NULL);
}

static void fill_on(struct player *player, cl_command_queue queue, struct slot *slot, unsigned part)
{
    size_t bytes = slot->part_words * sizeof(cl_uint);
    cl_event event;
    slot->values[part] = 1 + choose(player, 1000000);
    slot->known[part] = true;
    CHECK(clEnqueueFillBuffer(queue, slot->handle, &slot->values[part], sizeof(cl_uint), part * bytes, bytes,
                              WAITS(slot), &event));
    submitted(queue, event, slot, NULL);
}

static void fill(struct player *player, struct slot *slot)
{
    unsigned part = choose(player, PARTS);
    fill_on(player, any_queue(player), slot, part);
}

static void read_part(struct player *player, cl_command_queue queue, struct slot *slot, unsigned part)
{
    size_t word = part * slot->part_words + (choose(player, 2) ? 0 : slot->part_words - SAMPLE);
    if (!slot->known[part])
        return;
    struct reading *reading = &player->readings[player->reading_count++];
    *reading = (struct reading){.step = player->step, .expected = slot->values[part]};
    CHECK(clEnqueueReadBuffer(queue, slot->handle, CL_FALSE, word * sizeof(cl_uint), sizeof reading->words,
                              reading->words, WAITS(slot), &reading->done));
    CHECK(clRetainEvent(reading->done));
    submitted(queue, reading->done, slot, NULL);
}

static void read_any(struct player *player, struct slot *slot)
{
    unsigned part = choose(player, PARTS);
    read_part(player, any_queue(player), slot, part);
}

static void retain(struct player *player, struct slot *slot)
{
    CHECK(clRetainMemObject(slot->handle));
    CHECK(clReleaseMemObject(slot->handle));
}

static void map(struct player *player, struct slot *slot)
{
    cl_command_queue queue = any_queue(player);
    cl_int status;
    cl_event event;
    cl_uint *words = clEnqueueMapBuffer(queue, slot->handle, CL_TRUE, CL_MAP_READ, 0, sizeof *words,
                                        WAITS(slot), NULL, &status);
    CHECK(status);
    fprintf(player->out, "%d: mapped %s\n", player->step,
            !slot->known[0] || *words == slot->values[0] ? "right" : "wrong");
    CHECK(clEnqueueUnmapMemObject(queue, slot->handle, words, 0, NULL, &event));
    submitted(queue, event, slot, NULL);
}

/* The slot goes on with a view of the buffer's first part, which outlives the buffer's own handle. */
static void view(struct player *player, struct slot *slot)
{
    cl_buffer_region region = {0, slot->part_words * sizeof(cl_uint)};
    cl_int status;
    if (region.size < base_size / PARTS || base_size < 4096)
        return;
    cl_mem part = clCreateSubBuffer(slot->handle, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    if (status == CL_INVALID_MEM_OBJECT)
        return;
    CHECK(status);
    CHECK(clReleaseMemObject(slot->handle));
    slot->handle = part;
    slot->part_words /= PARTS;
    for (unsigned i = 1; i < PARTS; i++) {
        slot->known[i] = slot->known[0];
        slot->values[i] = slot->values[0];
    }
}

static void CL_CALLBACK release_buffer(cl_event event, cl_int state, void *buffer)
{
    CHECK(clReleaseMemObject(buffer));
}

static void watch(struct player *player, struct slot *slot)
{
    slot->died = &player->deaths[player->death_count++];
    CHECK(clSetMemObjectDestructorCallback(slot->handle, buffers_note_death, slot->died));
}

static void release_in_callback(struct player *player, struct slot *slot)
{
    if (!slot->last)
        return;
    CHECK(clSetEventCallback(slot->last, CL_COMPLETE, release_buffer, slot->handle));
    forget(slot);
}

/* Makes a buffer just after one of its size was released with a slow command pending. */
static void replace_busy(struct player *player, struct slot *slot, cl_event gate)
{
    create(player, slot, base_size);
    store_on(player, player->queues[0], slot, 0, 10 * short_delay, gate);
    create(player, slot, base_size);
}

static void destructor(struct player *player, struct slot *slot)
{
    replace_busy(player, slot, NULL);
    watch(player, slot);
    if (choose(player, 2))
        release(player, slot);
}

static void count_references(struct player *player, struct slot *slot)
{
    replace_busy(player, slot, NULL);
    /* PoCL counts a command's reference until a moment after the command has completed. */
    for (int i = 0; i < 10000 && buffers_references(slot->handle) > 1; i++)
        usleep(1000);
    fprintf(player->out, "%d: references %u\n", player->step, buffers_references(slot->handle));
}

static cl_command_queue new_queue(const struct world *world, unsigned device, bool in_order)
{
    cl_int status;
    cl_device_id chosen = world->devices[device % world->device_count];
    cl_command_queue queue =
        in_order ? NULL
                 : clCreateCommandQueue(world->context, chosen, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    /* Intel's runtime hangs if one of its own threads drops the last reference to such a queue. */
    if (queue && device_type & CL_DEVICE_TYPE_CPU)
        CHECK(clRetainCommandQueue(queue));
    if (queue)
        return queue;
    queue = clCreateCommandQueueWithProperties(world->context, chosen, NULL, &status);
    CHECK(status);
    return queue;
}

/* Writes the buffer on a new queue at once, and reads it when the first queue's commands are done too. */
static void late_queue(struct player *player, struct slot *slot)
{
    replace_busy(player, slot, NULL);
    unsigned place = choose(player, 2) && player->queue_count < QUEUES ? player->queue_count++ : 0;
    if (player->queues[place])
        CHECK(clReleaseCommandQueue(player->queues[place]));
    player->queues[place] = new_queue(player->world, place, choose(player, 2));
    fill_on(player, player->queues[place], slot, 0);
    CHECK(clFinish(player->queues[0]));
    read_part(player, player->queues[place], slot, 0);
}

/* The new buffer is used to the end while the old one's command waits for the application. */
static void user_event(struct player *player, struct slot *slot)
{
    cl_event gate = clCreateUserEvent(player->world->context, NULL);
    replace_busy(player, slot, gate);
    cl_command_queue queue = new_queue(player->world, 0, true);
    fill_on(player, queue, slot, 0);
    CHECK(clFinish(queue));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(player->queues[0]));
    read_part(player, queue, slot, 0);
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseEvent(gate));
}

typedef void move(struct player *player, struct slot *slot);
static move *const usual[] = {renew, renew, renew,    renew,    store, store,
                              store, fill,  read_any, read_any, retain};
static move *const hazards[] = {map,        view,      release_in_callback, destructor, count_references,
                                late_queue, user_event};

static void *play(void *data)
{
    struct player *player = data;
    for (player->step = 0; player->step < steps; player->step++) {
        struct slot *slot = &player->slots[choose(player, SLOTS)];
        unsigned hazard = choose(player, 4 * COUNT_OF(hazards));
        if (!slot->handle)
            renew(player, slot);
        else if (player->step > steps / 2 && player->world->hazards >> hazard & 1)
            hazards[hazard](player, slot);
        else
            usual[choose(player, COUNT_OF(usual))](player, slot);
    }
    return NULL;
}

static void finish(struct player *player)
{
    for (struct slot *slot = player->slots; slot < player->slots + SLOTS; slot++) {
        if (slot->handle)
            read_any(player, slot);
        release(player, slot);
    }
    for (struct reading *reading = player->readings; reading < player->readings + player->reading_count;
         reading++) {
        CHECK(clWaitForEvents(1, &reading->done));
        CHECK(clReleaseEvent(reading->done));
        size_t same = 0;
        while (same < SAMPLE - 1 && reading->words[same] == reading->expected)
            same++;
        fprintf(player->out, "%d: read %u%s\n", reading->step, reading->words[same],
                reading->words[same] == reading->expected ? "" : ", which is wrong");
    }
    CHECK(clReleaseKernel(player->kernel));
    for (unsigned i = 0; i < player->queue_count; i++) {
        CHECK(clFinish(player->queues[i]));
        CHECK(clReleaseCommandQueue(player->queues[i]));
    }
}

static void report(struct player *player)
{
    for (size_t i = 0; i < player->death_count; i++)
        fprintf(player->out, "died %s\n", buffers_await(&player->deaths[i]) ? "in the end" : "wrong");
    fclose(player->out);
    fputs(player->text, stdout);
    free(player->text);
}

/* Every eighth world has two halves of the device, where that can be split. */
static struct world make_world(const struct app *app, unsigned seed, const unsigned char *binary, size_t size)
{
    const cl_device_partition_property halves[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1,
                                                   CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    struct world world = {.devices = {app->device}, .device_count = 1};
    cl_int status;
    if (seed % 8 == 7 && clCreateSubDevices(app->device, halves, 2, world.devices, NULL) == CL_SUCCESS)
        world.device_count = 2;
    world.context = clCreateContext(NULL, world.device_count, world.devices, NULL, NULL, &status);
    CHECK(status);
    world.program =
        clCreateProgramWithBinary(world.context, world.device_count, world.devices, (size_t[]){size, size},
                                  (const unsigned char *[]){binary, binary}, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(world.program, 0, NULL, NULL, NULL, NULL));
    world.hazards =
        1U << seed % COUNT_OF(hazards) | (seed % 2 ? rand_r(&seed) % (1U << COUNT_OF(hazards)) : 0);
    return world;
}

static void run_world(const struct world *world, unsigned seed)
{
    unsigned count = seed % 3 == 2 ? PLAYERS : 1;
    struct player *players = calloc(count, sizeof *players);
    cl_command_queue queue = new_queue(world, 0, seed % 10 != 9);
    for (struct player *player = players; player < players + count; player++) {
        player->world = world;
        /* Never freed: a destructor that a wrong pool has kept back comes at exit. */
        player->deaths = calloc((size_t)2 * MAX_STEPS, sizeof *player->deaths);
        player->is_alone = count == 1;
        player->random = seed * PLAYERS + (player - players);
        player->kernel = app_kernel(world->program, "store");
        player->queues[player->queue_count++] = queue;
        player->out = open_memstream(&player->text, &player->text_size);
        CHECK(clRetainCommandQueue(queue));
    }
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseProgram(world->program));
    for (unsigned i = 0; i < count; i++)
        CHECK(pthread_create(&players[i].thread, NULL, play, &players[i]));
    for (unsigned i = 0; i < count; i++)
        CHECK(pthread_join(players[i].thread, NULL));
    bool early = seed % 4 == 1;
    if (early)
        CHECK(clReleaseContext(world->context));
    for (unsigned i = 0; i < count; i++)
        finish(&players[i]);
    for (unsigned i = 0; i < count; i++)
        report(&players[i]);
    if (!early)
        CHECK(clReleaseContext(world->context));
    free(players);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    unsigned first = strtoul(argv[1], NULL, 10), seeds = strtoul(argv[2], NULL, 10);
    steps = (int)strtol(argv[3], NULL, 10);
    base_size = strtoul(argv[4], NULL, 10) << 10;
    new_is_zero = getenv("TEST_NEW_IS_ZERO");
    app_check(steps > MAX_STEPS, "the number of steps");
    struct app app = app_open(0);
    cl_program program = app_build(&app, buffers_source, NULL);
    CHECK(clGetDeviceInfo(app.device, CL_DEVICE_TYPE, sizeof device_type, &device_type, NULL));
    short_delay = device_type & CL_DEVICE_TYPE_CPU ? 200000 : 20000;
    size_t size;
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    for (unsigned seed = first; seed < first + seeds; seed++) {
        printf("seed %u\n", seed);
        fflush(stdout);
        struct world world = make_world(&app, seed, binary, size);
        run_world(&world, seed);
    }
    free(binary);
    CHECK(clReleaseProgram(program));
    app_close(&app);
    return 0;
}
