/* Usage: model FIRST_SEED SEEDS STEPS. This file keeps the objects and chooses the steps. */
#include "model.h"

#include <stdarg.h>

enum {
    MAX_KEPT = 8
};

struct world world;

static const struct {
    const char *name;
    unsigned capacity;
} kinds[KINDS] = {{"context", 2}, {"queue", 4}, {"buffer", 5}, {"program", 6}, {"kernel", 8}, {"event", 3}};

/* Each place holds one reference. */
static struct thing *kept[KINDS][MAX_KEPT];
static struct thing *newest;
static unsigned long long state;
static unsigned long seed, step;

unsigned below(size_t limit)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 33) % limit;
}

bool one_in(unsigned odds)
{
    return below(odds) == 0;
}

void say(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    printf("%lu.%lu ", seed, step);
    vprintf(pattern, arguments);
    putchar('\n');
    va_end(arguments);
}

unsigned checksum(const void *data, size_t size)
{
    unsigned sum = 2166136261;
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const unsigned char *)data)[i]) * 16777619;
    return sum;
}

const char *name_of(const struct thing *thing)
{
    static char names[4][32];
    static unsigned turn;
    char *name = names[turn++ % COUNT(names)];
    snprintf(name, sizeof *names, "%s%u", thing ? kinds[thing->kind].name : "none",
             thing ? thing->number : 0);
    return name;
}

static cl_int count_reference(const struct thing *thing, bool up)
{
    void *handle = thing->handle;
    switch (thing->kind) {
    case CONTEXT:
        return up ? clRetainContext(handle) : clReleaseContext(handle);
    case QUEUE:
        return up ? clRetainCommandQueue(handle) : clReleaseCommandQueue(handle);
    case BUFFER:
        return up ? clRetainMemObject(handle) : clReleaseMemObject(handle);
    case PROGRAM:
        return up ? clRetainProgram(handle) : clReleaseProgram(handle);
    case KERNEL:
        return up ? clRetainKernel(handle) : clReleaseKernel(handle);
    default:
        return up ? clRetainEvent(handle) : clReleaseEvent(handle);
    }
}

static void empty(struct thing **place)
{
    if (*place)
        say("release %s = %d", name_of(*place), count_reference(*place, false));
    *place = NULL;
}

void release(struct thing *thing)
{
    for (unsigned i = 0; thing && i < MAX_KEPT; i++) {
        if (kept[thing->kind][i] == thing) {
            empty(&kept[thing->kind][i]);
            return;
        }
    }
}

void keep(struct thing *thing)
{
    struct thing **places = kept[thing->kind];
    unsigned place = below(kinds[thing->kind].capacity);
    for (unsigned i = 0; i < kinds[thing->kind].capacity; i++)
        place = places[i] ? place : i;
    empty(&places[place]);
    places[place] = thing;
}

static void CL_CALLBACK note_death(void *handle, void *thing)
{
    ((struct thing *)thing)->dead = true;
}

struct thing *adopt(enum kind kind, void *handle, struct thing *parent)
{
    struct thing *thing = handle ? malloc(sizeof *thing) : NULL;
    if (!thing)
        return NULL;
    *thing = (struct thing){.kind = kind,
                            .handle = handle,
                            .number = newest ? newest->number + 1 : 1,
                            .context = parent ? parent->context : thing,
                            .parent = parent,
                            .older = newest};
    newest = thing;
    if (kind == BUFFER)
        CHECK(clSetMemObjectDestructorCallback(handle, (void (*)(cl_mem, void *))note_death, thing));
    if (kind == CONTEXT && world.version >= 30)
        CHECK(clSetContextDestructorCallback(handle, (void (*)(cl_context, void *))note_death, thing));
    if (kind == PROGRAM && world.version >= 30)
        CHECK(clSetProgramReleaseCallback(handle, (void (*)(cl_program, void *))note_death, thing));
    say("new %s", name_of(thing));
    keep(thing);
    return thing;
}

/* The order of deaths within one step is nobody's promise. */
static void mourn(void)
{
    for (struct thing *thing = newest; thing; thing = thing->older) {
        if (thing->dead && !thing->mourned)
            say("%s died", name_of(thing));
        thing->mourned = thing->dead;
    }
}

struct thing *pick(enum kind kind, const struct thing *near)
{
    unsigned start = below(kinds[kind].capacity);
    bool anywhere = !near || one_in(25);
    for (unsigned i = 0; i < kinds[kind].capacity; i++) {
        struct thing *thing = kept[kind][(start + i) % kinds[kind].capacity];
        if (thing && (anywhere || thing->context == near->context))
            return thing;
    }
    return NULL;
}

void *handle_of(const struct thing *thing)
{
    if (!one_in(60))
        return thing ? thing->handle : NULL;
    const struct thing *other = pick(thing && thing->kind == QUEUE ? BUFFER : QUEUE, NULL);
    return other && one_in(2) ? other->handle : NULL;
}

int device_number(cl_device_id device)
{
    for (cl_uint i = 0; i < world.device_count; i++)
        if (world.devices[i] == device)
            return (int)i;
    return -1;
}

static void some_devices(struct device_list *devices)
{
    unsigned start = below(world.device_count);
    devices->count = 1 + below(world.device_count);
    devices->list = devices->storage;
    for (cl_uint i = 0; i < devices->count; i++)
        devices->storage[i] = world.devices[(start + i) % world.device_count];
}

void choose_devices(struct device_list *devices)
{
    *devices = (struct device_list){0};
    if (one_in(3))
        some_devices(devices);
    if (one_in(60))
        devices->count = !devices->count;
}

static void step_queue(void)
{
    struct thing *context = pick(CONTEXT, NULL);
    cl_device_id device = world.devices[below(world.device_count)];
    const cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, one_in(3) ? CL_QUEUE_PROFILING_ENABLE : 0, 0};
    const cl_queue_properties *lists[] = {list, list + 2, NULL};
    cl_int status;
    if (!context)
        return;
    cl_command_queue queue =
        world.version >= 30 && one_in(2)
            ? clCreateCommandQueueWithProperties(context->handle, device, ONE_OF(lists), &status)
            : clCreateCommandQueue(context->handle, device, list[1], &status);
    say("queue on %s, device %d = %d", name_of(context), device_number(device), status);
    adopt(QUEUE, queue, context);
}

static void step_buffer(void)
{
    struct thing *context = pick(CONTEXT, NULL);
    cl_ulong content = below(1000);
    if (context)
        adopt(BUFFER, clCreateBuffer(context->handle, CL_MEM_COPY_HOST_PTR, sizeof content, &content, NULL),
              context);
}

static void step_context(void)
{
    struct device_list devices = {world.device_count, world.devices, {0}};
    if (one_in(3))
        some_devices(&devices);
    adopt(CONTEXT, clCreateContext(NULL, devices.count, devices.list, NULL, NULL, NULL), NULL);
    for (int i = 0; i < 3; i++) {
        step_queue();
        step_buffer();
    }
}

static struct thing *pick_any(void)
{
    static const enum kind likely[] = {QUEUE,  BUFFER, EVENT,  PROGRAM, PROGRAM,
                                       KERNEL, KERNEL, KERNEL, KERNEL};
    return pick(ONE_OF(likely), NULL);
}

/* Also of a kernel's program, which the application may have let go long ago. */
static void step_retain(void)
{
    struct thing *thing = pick_any();
    if (!thing)
        return;
    if (thing->kind == KERNEL && one_in(2))
        thing = thing->parent;
    say("retain %s = %d", name_of(thing), count_reference(thing, true));
    keep(thing);
}

static void step_release(void)
{
    release(pick_any());
}

void release_all(enum kind kind)
{
    for (unsigned i = 0; i < MAX_KEPT; i++)
        empty(&kept[kind][i]);
}

static void step_release_kernels(void)
{
    release_all(KERNEL);
}

void step_query(void)
{
    struct thing *thing = one_in(8) ? pick(CONTEXT, NULL) : pick_any();
    if (thing)
        interrogate(thing, 4);
}

static const struct {
    void (*take)(void);
    unsigned weight;
} steps[] = {
    {step_context, 1},  {step_queue, 3},     {step_buffer, 5},
    {step_retain, 6},   {step_release, 16},  {step_release_kernels, 4},
    {step_program, 12}, {step_build, 10},    {step_compile_and_link, 5},
    {step_link, 2},     {step_constant, 3},  {step_binary, 3},
    {step_header, 3},   {step_kernel, 22},   {step_all_kernels, 3},
    {step_clone, 4},    {step_argument, 12}, {step_exec_info, 2},
    {step_launch, 24},  {step_churn, 14},    {step_query, 30},
};

static void take_step(void)
{
    unsigned total = 0, i = 0;
    if (world.races && one_in(5)) {
        step_race();
        return;
    }
    for (size_t each = 0; each < COUNT(steps); each++)
        total += steps[each].weight;
    for (unsigned ticket = below(total); ticket >= steps[i].weight; i++)
        ticket -= steps[i].weight;
    steps[i].take();
}

static void play(unsigned long step_count)
{
    state = seed;
    step = 0;
    reset_headers();
    step_context();
    for (step = 1; step <= step_count; step++) {
        take_step();
        mourn();
    }
    for (unsigned i = 0, first = below(KINDS); i < KINDS * MAX_KEPT; i++) {
        empty(&kept[(first + i / MAX_KEPT) % KINDS][i % MAX_KEPT]);
        mourn();
    }
    for (struct thing *older; newest; newest = older) {
        older = newest->older;
        free(newest);
    }
}

static void open_world(void)
{
    static const cl_device_partition_property halves[] = {CL_DEVICE_PARTITION_EQUALLY, 2, 0};
    char version[64];
    world.races = getenv("TEST_RACES");
    world.platform = app_platform();
    CHECK(clGetPlatformInfo(world.platform, CL_PLATFORM_VERSION, sizeof version, version, NULL));
    world.version = (version[7] - '0') * 10 + version[9] - '0';
    CHECK(
        clGetDeviceIDs(world.platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, world.devices, &world.device_count));
    if (getenv("TEST_SUB_DEVICES")) {
        CHECK(clCreateSubDevices(world.devices[0], halves, 2, world.devices + world.device_count, NULL));
        world.device_count += 2;
    }
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: model FIRST_SEED SEEDS STEPS\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    open_world();
    seed = strtoul(argv[1], NULL, 10);
    for (unsigned long left = strtoul(argv[2], NULL, 10); left; left--, seed++)
        play(strtoul(argv[3], NULL, 10));
    return 0;
}
