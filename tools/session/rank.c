#include "tools/session/rank.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

/* Has a byte for each rank that has finished, and is removed by the last. */
#define RANK_COUNT_FILE "unfinished"

struct launcher {
    const char *rank;
    const char *in_job;
    const char *on_host;
    bool needs_size; /* the rank alone proves no job */
};

/* Slurm comes last: it also numbers the batch script that calls mpirun. */
static const struct launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", false},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", false},
    {"PALS_RANKID", NULL, "PALS_LOCAL_SIZE", false},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", NULL, false},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE", true},
    {"PMIX_RANK", NULL, NULL, false},
};

/* The number that a variable starts with; -1 for none. */
static int number_in(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;
    return text && g_ascii_isdigit(*text) ? (int)MIN(strtoul(text, NULL, 10), INT_MAX) : -1;
}

/* The same for a list, such as Slurm's "2,4(x2)": the largest. */
static int largest_in(const char *variable)
{
    g_auto(GStrv) items = g_strsplit((variable ? getenv(variable) : NULL) ?: "", ",", 0);
    int largest = -1;
    for (char **item = items; *item; item++)
        largest = MAX(largest, (int)MIN(strtoul(*item, NULL, 10), INT_MAX));
    return largest;
}

/* Any launcher may be the one that says: `srun --mpi=pmi2` numbers ranks as MPICH does, and counts them as
 * Slurm does. If none says, the ranks are taken to be spread evenly, with at most one for each processor. */
static unsigned count_on_host(int in_job)
{
    int said = 0, processors = (int)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    for (const struct launcher *row = launchers; row < launchers + COUNT_OF(launchers); row++)
        said = MAX(said, largest_in(row->on_host));
    if (said > 0)
        return said;
    int hosts = MAX(number_in("FLUX_JOB_NNODES"), 1);
    return in_job > 0 ? MIN((in_job - 1) / hosts + 1, processors) : processors;
}

struct rank rank_find(void)
{
    for (const struct launcher *row = launchers; row < launchers + COUNT_OF(launchers); row++) {
        int number = number_in(row->rank), in_job = number_in(row->in_job);
        /* A job of one rank is an ordinary run. */
        if (number >= 0 && in_job == 1)
            break;
        if (number >= 0 && (in_job > 1 || !row->needs_size))
            return (struct rank){number, MAX(in_job, 0), count_on_host(in_job)};
    }
    return (struct rank){-1, 0, 1};
}

static void look_for_rank(const char *path, const char *name, void *found)
{
    *(bool *)found |= g_str_has_prefix(name, "rank-");
}

bool rank_has_folders(const char *job_folder)
{
    bool found = false;
    files_each(job_folder, look_for_rank, &found);
    return found;
}

void rank_forget_earlier_job(const char *job_folder)
{
    g_autofree char *path = g_build_filename(job_folder, RANK_COUNT_FILE, NULL);
    if (!rank_has_folders(job_folder))
        unlink(path);
}

/* Each rank adds a byte to one file. The lock is for NFS, where appending is not atomic. */
bool rank_finishes_last(struct rank rank, const char *job_folder)
{
    g_autofree char *path = g_build_filename(job_folder, RANK_COUNT_FILE, NULL);
    int fd = rank.in_job ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    if (fd < 0)
        return false;
    for (int tries = 0; tries < 1000 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++)
        g_usleep(5000);
    bool last = write(fd, ".", 1) == 1 && lseek(fd, 0, SEEK_CUR) == rank.in_job;
    close(fd);
    if (last)
        unlink(path);
    return last;
}
