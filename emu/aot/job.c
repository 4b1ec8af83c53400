#include "emu/aot/job.h"

#include "base/error.h"
#include "base/thread.h"
#include "emu/aot/compiler.h"
#include "emu/aot/emitter.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

enum { MOST_WORKERS = 16, BACKGROUND_NICENESS = 10 };

struct image {
    void *bytes;
    size_t size;
};

struct worker {
    struct gp_aot_job *job;
    pthread_t thread;
    struct gp_aot_compiler compiler;
};

struct gp_aot_job {
    struct gp_aot_request request;
    const char *cache;
    bool hurry;
    struct worker workers[MOST_WORKERS];
    unsigned worker_count;
    atomic_uint working;
    atomic_bool cancelled;

    /* Workers take turns with these, and only compile side by side. */
    pthread_mutex_t lock;
    bool planned;
    struct gp_aot_plan plan;
    unsigned next_unit;
    GP_ARRAY(struct image) images;
    gp_error error;
};

static bool make_plan(struct gp_aot_job *job)
{
    struct gp_aot_request *request = &job->request;
    job->planned = true;
    /* Code can change under a private mapping if its file is written to. */
    struct gp_aot_key key = gp_aot_key_of(&request->code);
    if (key.low != request->key.low || key.high != request->key.high)
        return true;
    return gp_aot_code_open(&request->code) &&
           gp_aot_plan(&job->plan, &request->code, request->seeds, request->seed_count,
                       request->least_runs);
}

/* NULL when there is no more to do. */
static char *next_source(struct gp_aot_job *job, size_t *size)
{
    char *source = nullptr;
    pthread_mutex_lock(&job->lock);
    bool worked = job->planned || make_plan(job);
    if (worked && !job->error.code && !job->cancelled && job->next_unit < job->plan.unit_count) {
        FILE *out = open_memstream(&source, size);
        if (out)
            gp_aot_emit_prelude(&job->request.code, out);
        worked = out && gp_aot_emit_unit(&job->plan, job->next_unit++, out) && !ferror(out);
        worked &= out && fclose(out) == 0;
    }
    if (!worked) {
        gp_out_of_memory(&job->error);
        free(source);
        source = nullptr;
    }
    pthread_mutex_unlock(&job->lock);
    return source;
}

static void build(struct worker *worker, const char *source, size_t source_size)
{
    struct gp_aot_job *job = worker->job;
    gp_error error = {};
    struct image image = {};
    char folder[PATH_MAX];
    if (gp_aot_cache_begin_work(job->cache, folder, &error)) {
        image.bytes =
            gp_aot_compile(&worker->compiler, folder, source, source_size, &image.size, &error);
        if (image.bytes)
            gp_aot_cache_keep(job->cache, job->request.key, folder, image.bytes, image.size,
                              &error);
        gp_aot_cache_end_work(job->cache, folder);
    }
    pthread_mutex_lock(&job->lock);
    if (image.bytes && !gp_array_push(&job->images, image)) {
        free(image.bytes);
        gp_out_of_memory(&error);
    }
    if (error.code)
        job->error = error;
    pthread_mutex_unlock(&job->lock);
}

static void *work(void *context)
{
    struct worker *worker = context;

    if (!worker->job->hurry) /* on Linux this is the thread's, and its children's */
        setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), BACKGROUND_NICENESS));
    size_t size;
    for (char *source; (source = next_source(worker->job, &size)); free(source))
        build(worker, source, size);
    worker->job->working--;
    gp_aot_compiler_end_turn(&worker->compiler);
    return nullptr;
}

static unsigned core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
}

struct gp_aot_job *gp_aot_job_start(const struct gp_aot_request *request, const char *cache,
                                    bool hurry, gp_error *error)
{
    size_t seeds_size = request->seed_count * sizeof *request->seeds;
    struct gp_aot_job *job = malloc(sizeof *job + seeds_size + request->code.size);
    if (!job) {
        gp_out_of_memory(error);
        return nullptr;
    }
    *job = (struct gp_aot_job){.request = *request, .cache = cache, .hurry = hurry};
    job->request.seeds = memcpy(job + 1, request->seeds, seeds_size);
    job->request.code.bytes =
        memcpy((char *)(job + 1) + seeds_size, request->code.bytes, request->code.size);
    pthread_mutex_init(&job->lock, nullptr);
    for (unsigned wanted = hurry ? MIN(core_count(), MOST_WORKERS) : 1; job->worker_count < wanted;
         job->worker_count++) {
        struct worker *worker = &job->workers[job->worker_count];
        worker->job = job;
        sem_init(&worker->compiler.turn, false, 0);
        job->working++;
        if (!gp_thread_start(&worker->thread, "gp-translate", work, worker, error)) {
            job->working--;
            break;
        }
    }
    if (job->worker_count)
        return job;
    free(job);
    return nullptr;
}

bool gp_aot_job_is_done(const struct gp_aot_job *job)
{
    return job->working == 0;
}

void gp_aot_job_hold(struct gp_aot_job *job)
{
    for (unsigned i = 0; i < job->worker_count; i++)
        gp_aot_compiler_take_turn(&job->workers[i].compiler);
}

void gp_aot_job_release(struct gp_aot_job *job)
{
    for (unsigned i = 0; i < job->worker_count; i++)
        gp_aot_compiler_end_turn(&job->workers[i].compiler);
}

void gp_aot_job_cancel(struct gp_aot_job *job)
{
    job->cancelled = true;
    for (unsigned i = 0; i < job->worker_count; i++)
        gp_aot_compiler_cancel(&job->workers[i].compiler);
}

bool gp_aot_job_finish(struct gp_aot_job *job,
                       void (*take)(void *context, const struct gp_aot_request *request,
                                    const void *image, size_t size),
                       void *context, gp_error *error)
{
    for (unsigned i = 0; i < job->worker_count; i++)
        pthread_join(job->workers[i].thread, nullptr);
    GP_ARRAY_EACH (image, &job->images) {
        if (take)
            take(context, &job->request, image->bytes, image->size);
        free(image->bytes);
    }
    bool worked = !job->error.code;
    if (!worked && error)
        *error = job->error;
    gp_array_free(&job->images);
    gp_aot_plan_free(&job->plan);
    gp_aot_code_close(&job->request.code);
    free(job);
    return worked;
}
