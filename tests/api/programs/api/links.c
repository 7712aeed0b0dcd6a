/* Separate compilation, libraries and SPIR-V. */
#include "tests/api/programs/api/scenario.h"

static const char caller[] = "int part(void);\n" STORES("part()");

static cl_program compiled(const char *source, const char *options)
{
    cl_program program = step_source(app.context, source);
    CHECK(clCompileProgram(program, 0, NULL, options, 0, NULL, NULL, NULL, NULL));
    return program;
}

static cl_program linked(const char *options, cl_uint count, const cl_program *inputs)
{
    cl_int status;
    cl_program program = clLinkProgram(app.context, 0, NULL, options, count, inputs, NULL, NULL, &status);
    app_check(status, "clLinkProgram");
    return program;
}

static void release_all(size_t count, const cl_program *programs)
{
    for (size_t i = 0; i < count; i++)
        CHECK(clReleaseProgram(programs[i]));
}

/* Argument: the value in the second object. */
static void compile_and_link(void)
{
    char options[64];
    snprintf(options, sizeof options, "-DVALUE=%s", scenario_arguments[0] ? scenario_arguments[0] : "20");
    cl_program objects[] = {compiled(caller, "-cl-kernel-arg-info"),
                            compiled("int part(void) { return VALUE; }", options)};
    observe_build("object", objects[1], app.device);
    cl_program program = linked(NULL, 2, objects);
    release_all(2, objects);
    observe_name(program, "the linked program");
    observe_program("linked", program, app.device);
    cl_kernel kernel = app_kernel(program, "k");
    observe_kernel("linked", kernel, app.device);
    CHECK(clReleaseKernel(kernel));
    SHOW(step_run(program));
    CHECK(clReleaseProgram(program));
}

/* Only the headers' texts, and then only their names, tell these programs apart. */
static void embedded_headers(void)
{
    const struct {
        const char *texts[2], *names[2];
    } cases[] = {
        {{"#define A 1\n", "#define B 2\n"}, {"a.h", "b.h"}},
        {{"#define A 3\n", "#define B 2\n"}, {"a.h", "b.h"}},
        {{"#define A 3\n", "#define B 2\n"}, {"b.h", "a.h"}},
    };
    const char *source = "#include \"a.h\"\n#ifdef B\n#define SIGN 100\n#else\n#define SIGN 1\n#endif\n"
                         "#include \"b.h\"\n" STORES("SIGN * (10 * A + B)");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cl_program headers[] = {step_source(app.context, cases[i].texts[0]),
                                step_source(app.context, cases[i].texts[1])};
        cl_program object = step_source(app.context, source);
        SHOW(clCompileProgram(object, 0, NULL, NULL, 2, headers, (const char **)cases[i].names, NULL, NULL));
        release_all(2, headers);
        cl_program program = linked(NULL, 1, &object);
        SHOW(step_run(program));
        release_all(2, (cl_program[]){object, program});
    }
}

static void library(void)
{
    cl_program parts[] = {compiled("int inner(void); int part(void) { return inner() + 1; }", NULL),
                          compiled("int inner(void) { return 21; }", NULL)};
    cl_program inputs[] = {compiled(caller, NULL), linked("-create-library", 2, parts)};
    release_all(2, parts);
    observe_build("library", inputs[1], app.device);
    cl_program program = linked("", 2, inputs);
    observe_build("linked", program, app.device);
    SHOW(step_run(program));
    release_all(3, (cl_program[]){inputs[0], inputs[1], program});
}

/* One object goes into two programs, and is then compiled again with other options. */
static void objects_reused(void)
{
    const char *source = "int part(void) { return VALUE; }";
    cl_program objects[] = {compiled(caller, NULL), compiled(source, "-DVALUE=1")};
    cl_program first = linked(NULL, 2, objects);
    SHOW(clCompileProgram(objects[1], 0, NULL, "-DVALUE=2", 0, NULL, NULL, NULL, NULL));
    cl_program second = linked(NULL, 2, objects);
    SHOW(step_run(first));
    SHOW(step_run(second));
    release_all(4, (cl_program[]){objects[0], objects[1], first, second});
}

static void compile_then_build(void)
{
    cl_program program = compiled(STORES("VALUE"), "-DVALUE=1");
    SHOW(clBuildProgram(program, 0, NULL, "-DVALUE=2", NULL, NULL));
    observe_build("built", program, app.device);
    SHOW(step_run(program));
    SHOW(clCompileProgram(program, 0, NULL, "-DVALUE=3", 0, NULL, NULL, NULL, NULL));
    observe_build("compiled again", program, app.device);
    cl_program executable = linked(NULL, 1, &program);
    SHOW(step_run(executable));
    release_all(2, (cl_program[]){program, executable});
}

static cl_int link_status(const char *options, cl_uint count, const cl_program *inputs, void *user_data)
{
    cl_int status;
    cl_program program =
        clLinkProgram(app.context, 0, NULL, options, count, inputs, NULL, user_data, &status);
    SHOW(program != NULL);
    if (program)
        CHECK(clReleaseProgram(program));
    return status;
}

static void links_that_fail(void)
{
    cl_program objects[] = {compiled(caller, NULL), compiled("int part(void) { return 22; }", NULL)};
    cl_program never_compiled = step_source(app.context, caller);
    SHOW(link_status(NULL, 2, objects, NULL));
    SHOW(link_status(NULL, 2, objects, objects));
    SHOW(link_status(NULL, 0, objects, NULL));
    SHOW(link_status(NULL, 2, NULL, NULL));
    SHOW(link_status(NULL, 2, (cl_program[]){never_compiled, objects[1]}, NULL));
    SHOW(link_status(NULL, 1, objects, NULL));
    if (step_harsh())
        SHOW(clCompileProgram(never_compiled, 0, NULL, NULL, 1, NULL, NULL, NULL, NULL));
    SHOW(clCompileProgram(never_compiled, 0, NULL, NULL, 0, NULL, NULL, NULL, objects));
    release_all(3, (cl_program[]){objects[0], objects[1], never_compiled});
}

/* A program from a binary would take calls that a linked one refuses, and the other way round. */
static void wrong_step(void)
{
    cl_program object = compiled(STORES("24"), NULL), built = app_build(&app, STORES("25"), NULL);
    cl_program program = linked(NULL, 1, &object);
    SHOW(step_run(object));
    SHOW(link_status(NULL, 1, &built, NULL));
    SHOW(step_run(built));
    SHOW(link_status(NULL, 1, &program, NULL));
    SHOW(step_run(program));
    SHOW(clBuildProgram(program, 0, NULL, "-DAGAIN", NULL, NULL));
    SHOW(step_run(program));
    cl_kernel kernel = app_kernel(program, "k");
    SHOW(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    CHECK(clReleaseKernel(kernel));
    release_all(3, (cl_program[]){object, built, program});
}

struct notice {
    cl_program program;
    _Atomic int calls;
};

static void CL_CALLBACK take_notice(cl_program program, void *data)
{
    struct notice *notice = data;
    notice->program = program;
    notice->calls++;
}

static void link_callbacks(void)
{
    struct notice compiling = {0}, linking = {0};
    cl_int status;
    cl_program object = step_source(app.context, STORES("23"));
    SHOW(clCompileProgram(object, 1, &app.device, NULL, 0, NULL, NULL, take_notice, &compiling));
    SHOW(step_await(&compiling.calls));
    cl_program program =
        clLinkProgram(app.context, 1, &app.device, NULL, 1, &object, take_notice, &linking, &status);
    SHOW(status);
    SHOW(step_await(&linking.calls));
    SHOW(step_run(program));
    SHOW(compiling.program == object);
    SHOW(linking.program == program);
    release_all(2, (cl_program[]){object, program});
    SHOW(compiling.calls);
    SHOW(linking.calls);
}

static void CL_CALLBACK read_status(cl_program program, void *data)
{
    struct notice *notice = data;
    cl_build_status status = CL_BUILD_NONE;
    SHOW(clGetProgramBuildInfo(program, app.device, CL_PROGRAM_BUILD_STATUS, sizeof status, &status, NULL));
    SHOW(status);
    notice->calls++;
}

/* PoCL returns no program from a link that fails, so the callback is the only way to its log. */
static void failed_link_calls_back(void)
{
    struct notice linking = {0};
    cl_program object = step_source(app.context, "int absent(void);\n" STORES("absent()"));
    CHECK(clCompileProgram(object, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program program = clLinkProgram(app.context, 0, NULL, NULL, 1, &object, read_status, &linking, NULL);
    app_check(!step_await(&linking.calls), "waiting for the callback");
    SHOW(program != NULL);
    if (program)
        CHECK(clReleaseProgram(program));
    CHECK(clReleaseProgram(object));
}

enum spirv_id {
    K = 1,
    VOID,
    INT,
    POINTER,
    SIGNATURE,
    FIRST,
    SECOND,
    OUT,
    ENTRY,
    DIFFERENCE,
    ID_BOUND
};

#define OP(code, ...) (1 + COUNT_OF(((cl_uint[]){__VA_ARGS__}))) << 16 | (code), __VA_ARGS__
#define BARE_OP(code) 1 << 16 | (code)

/* kernel void k(global int *out) { *out = first - second; }, of specialisation constants 1 and 2. */
/* clang-format off */
static const cl_uint spirv[] = {
    0x07230203, 0x00010000, 0, ID_BOUND, 0,
    OP(17, 4), OP(17, 6),                       /* Capability Addresses, Kernel */
    OP(14, 2, 2),                               /* MemoryModel Physical64 OpenCL */
    OP(15, 6, K, 'k'),                          /* EntryPoint Kernel */
    OP(3, 3, 102000),                           /* Source OpenCL_C 1.2 */
    OP(71, FIRST, 1, 1), OP(71, SECOND, 1, 2),  /* Decorate SpecId */
    OP(19, VOID), OP(21, INT, 32, 0),           /* TypeVoid, TypeInt */
    OP(32, POINTER, 5, INT),                    /* TypePointer CrossWorkgroup */
    OP(33, SIGNATURE, VOID, POINTER),           /* TypeFunction */
    OP(50, INT, FIRST, 500),                    /* SpecConstant */
    OP(50, INT, SECOND, 20),
    OP(54, VOID, K, 0, SIGNATURE),              /* Function */
    OP(55, POINTER, OUT), OP(248, ENTRY),       /* FunctionParameter, Label */
    OP(130, INT, DIFFERENCE, FIRST, SECOND),    /* ISub */
    OP(62, OUT, DIFFERENCE),                    /* Store */
    BARE_OP(253), BARE_OP(56),                  /* Return, FunctionEnd */
};
/* clang-format on */

static cl_program from_spirv(void)
{
    cl_int status;
    cl_program program = clCreateProgramWithIL(app.context, spirv, sizeof spirv, &status);
    app_check(status, "clCreateProgramWithIL");
    return program;
}

static cl_int specialise(cl_program program, cl_uint id, cl_int value)
{
    return clSetProgramSpecializationConstant(program, id, sizeof value, &value);
}

static void build_and_run(cl_program program)
{
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    SHOW(step_run(program));
}

static void il(void)
{
    cl_program program = from_spirv();
    build_and_run(program);
    observe_program("from IL", program, app.device);
    CHECK(clReleaseProgram(program));

    program = from_spirv();
    CHECK(clCompileProgram(program, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program executable = linked(NULL, 1, &program);
    SHOW(step_run(executable));
    release_all(2, (cl_program[]){program, executable});
}

static void specialisation_constants(void)
{
    for (cl_uint id = 1; id <= 2; id++) {
        cl_program program = from_spirv();
        SHOW(specialise(program, id, 7));
        SHOW(specialise(program, id, 100));
        SHOW(specialise(program, 99, 1));
        SHOW(clSetProgramSpecializationConstant(program, id, 1, "x"));
        build_and_run(program);
        if (id == 1) {
            SHOW(specialise(program, 2, 30));
            SHOW(step_run(program));
            build_and_run(program);
        }
        CHECK(clReleaseProgram(program));
    }
}

/* The extension's twin of clCreateProgramWithIL, which is reached by its address. */
static void il_by_extension(void)
{
    clCreateProgramWithILKHR_fn create =
        clGetExtensionFunctionAddressForPlatform(app.platform, "clCreateProgramWithILKHR");
    cl_int status = CL_INVALID_OPERATION;
    cl_program program = create ? create(app.context, spirv, sizeof spirv, &status) : NULL;
    app_check(status, "clCreateProgramWithILKHR");
    build_and_run(program);
    build_and_run(program);
    CHECK(clReleaseProgram(program));
}

const struct scenario link_scenarios[] = {
    {"compile_and_link", compile_and_link},
    {"embedded_headers", embedded_headers},
    {"library", library},
    {"objects_reused", objects_reused},
    {"compile_then_build", compile_then_build},
    {"links_that_fail", links_that_fail},
    {"wrong_step", wrong_step},
    {"link_callbacks", link_callbacks},
    {"failed_link_calls_back", failed_link_calls_back},
    {"il", il},
    {"specialisation_constants", specialisation_constants},
    {"il_by_extension", il_by_extension},
    {0},
};
