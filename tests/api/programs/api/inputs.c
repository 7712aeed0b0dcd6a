/* Builds whose result depends on files and variables. */
#include "tests/api/programs/api/scenario.h"

#include <sys/stat.h>
#include <unistd.h>

static const char includes_value[] = "#include \"value.h\"\n" STORES("VALUE");

static void build_and_run(const char *source, const char *options)
{
    cl_program program = step_source(app.context, source);
    cl_int status = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    printf("%d\n", status == CL_SUCCESS ? step_run(program) : status);
    CHECK(clReleaseProgram(program));
}

static void define_value(const char *path, char digit)
{
    char text[] = "#define VALUE ?\n";
    *strchr(text, '?') = digit;
    step_write_file(path, text, strlen(text));
}

/* Arguments: a file with a kernel `k`, and the options, if any. Prints the result or the error. */
static void file(void)
{
    size_t size;
    char *source = step_read_file(scenario_arguments[0], &size);
    build_and_run(source, scenario_arguments[1]);
    free(source);
}

static void header_edited_while_running(void)
{
    for (const char *digit = "121"; *digit; digit++) {
        define_value("value.h", *digit);
        build_and_run(includes_value, "-I.");
    }
}

/* A late compile, by the worker or to answer a query, would read the wrong text. */
static void header_edited_after_the_build(void)
{
    define_value("value.h", '1');
    cl_program program = app_build(&app, includes_value, "-I.");
    define_value("value.h", '2');
    size_t size;
    SHOW(step_run(program));
    SHOW(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    SHOW(step_run(program));
    CHECK(clReleaseProgram(program));
}

static void header_edited_before_the_link(void)
{
    define_value("value.h", '1');
    cl_program object = step_source(app.context, includes_value);
    CHECK(clCompileProgram(object, 0, NULL, "-I.", 0, NULL, NULL, NULL, NULL));
    define_value("value.h", '2');
    cl_program program =
        clLinkProgram(app.context, 0, NULL, scenario_arguments[0], 1, &object, NULL, NULL, NULL);
    SHOW(step_run(program));
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseProgram(object));
}

static void directory_changed_while_running(void)
{
    const char *const folders[] = {"3", "4"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        mkdir(folders[i], 0700);
        CHECK(chdir(folders[i]));
        define_value("value.h", *folders[i]);
        build_and_run(includes_value, "-I.");
        CHECK(chdir(".."));
    }
}

/* Arguments: a variable, and values to give it in turn. */
static void variable_changed_while_running(void)
{
    const char *source = "#ifndef VALUE\n#define VALUE 0\n#endif\n" STORES("VALUE");
    build_and_run(source, NULL);
    for (char **value = scenario_arguments + 1; scenario_arguments[0] && *value; value++) {
        setenv(scenario_arguments[0], *value, 1);
        build_and_run(source, NULL);
    }
}

const struct scenario input_scenarios[] = {
    {"file", file},
    {"header_edited_while_running", header_edited_while_running},
    {"header_edited_after_the_build", header_edited_after_the_build},
    {"header_edited_before_the_link", header_edited_before_the_link},
    {"directory_changed_while_running", directory_changed_while_running},
    {"variable_changed_while_running", variable_changed_while_running},
    {0},
};
