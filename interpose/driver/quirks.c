#include "driver/quirks.h"

#include "base/bytes.h"

#include <limits.h>

#define SYSTEM_HEADERS "/usr/local/include:/usr/include"
#define CLANG_PATHS "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH"

#define INTEL_GPU(name)                                                                                      \
    {                                                                                                        \
        .platform = name, .variables = "IGC_* -NEO_CACHE_* NEO* OverrideDefaultFP64Settings",                \
        .option_variables = "IGC_ExtraOCLOptions IGC_ExtraOCLInternalOptions",                               \
        .opaque_variables = "NEOReadDebugKeys", .folders = SYSTEM_HEADERS, .binary_keeps_constants = true,   \
        .companions = "libigc.so.1 libigc.so.2 libigdfcl.so.1 libigdfcl.so.2",                               \
    }

#define INTEL_CPU(name)                                                                                      \
    {                                                                                                        \
        .platform = name, .variables = "-CL_CONFIG_CPU_TBB_NUM_WORKERS CL_CONFIG_*",                         \
        .folders = SYSTEM_HEADERS, .compiler_words = "clang LLVM", .companions = "cl.cfg",                   \
        .binary_keeps_constants = true, .link_keeps_language = true, .forgets_pointers = true,               \
        .stays_failed = true, .frees_arguments = true, .checks_arguments = true,                             \
    }

static const struct quirks table[] = {
    {
        .platform = "Portable Computing Language",
        .variables = "-POCL_CACHE_DIR -POCL_KERNEL_CACHE -POCL_DEBUG* -POCL_TRACING* -POCL_LEAVE_* "
                     "-POCL_MAX_PTHREAD_COUNT -POCL_PTHREAD_MIN_THREADS -POCL_CPU_MAX_CU_COUNT "
                     "-POCL_CPU_MIN_CU_COUNT -POCL_MAX_COMPUTE_UNITS -POCL_AFFINITY -POCL_MEMORY_LIMIT "
                     "-POCL_DEVICES POCL_*",
        .option_variables = "POCL_EXTRA_BUILD_FLAGS",
        .compiler_words = "clang LLVM",
        .late_binary = true,
        .binary_keeps_constants = true,
        .link_keeps_language = true,
        .forgets_pointers = true,
        .objects_keep_answers = true,
        .own_cache_switch = "POCL_KERNEL_CACHE",
        .frees_arguments = true,
        .checks_arguments = true,
    },
    {
        .platform = "NVIDIA CUDA",
        .folders = SYSTEM_HEADERS,
        .compiler_words = "nvidia",
        .companions = "libnvidia-nvvm.so.4 libnvidia-ptxjitcompiler.so.1",
        .native = true,
        .link_keeps_language = true,
        .stale_headers_before = 565,
        .compiles_with_kernels = true,
        .frees_arguments = true,
        .checks_arguments = true,
    },
    INTEL_GPU("Intel(R) OpenCL Graphics"),
    INTEL_GPU("Intel(R) OpenCL HD Graphics"),
    INTEL_CPU("Intel(R) OpenCL"),
    INTEL_CPU("Intel(R) CPU Runtime"),
    {
        .platform = "rusticl",
        .variables = "RUSTICL_*",
        .folders = SYSTEM_HEADERS,
        .compiler_words = "clang LLVM SPIRV",
        .keeps_kernel_answers = true,
        .objects_keep_answers = true,
        .remembers_builds = true,
        .link_keeps_language = true,
        .stale_headers_before = UINT_MAX,
        .checks_arguments = true,
    },
    {
        .platform = "Clover",
        .variables = "-CLOVER_DEBUG* CLOVER_*",
        .option_variables = "CLOVER_EXTRA_BUILD_OPTIONS CLOVER_EXTRA_COMPILE_OPTIONS",
        .folders = SYSTEM_HEADERS,
        .compiler_words = "clang LLVM SPIRV",
    },
    {
        .platform = "AMD Accelerated Parallel Processing",
        .variables = "AMD_OCL_* -AMD_COMGR_CACHE* AMD_COMGR_* HSA_OVERRIDE_GFX_VERSION HSA_XNACK",
        .option_variables = "AMD_OCL_BUILD_OPTIONS AMD_OCL_BUILD_OPTIONS_APPEND",
        .folder_variables = CLANG_PATHS,
        .folders = SYSTEM_HEADERS,
        .companions = "libamd_comgr.so.2 libamd_comgr.so.3",
        .shares_arguments = true,
    },
    {
        .platform = "",
        .stale_headers_before = UINT_MAX,
        .folder_variables = CLANG_PATHS,
        .folders = SYSTEM_HEADERS,
    },
};

const struct quirks *quirks_for(const char *platform)
{
    const struct quirks *row = table;
    while (!span_starts_with(span_of_text(platform), row->platform))
        row++;
    return row;
}

const struct quirks *quirks_row(unsigned index)
{
    return index < COUNT_OF(table) ? &table[index] : NULL;
}
