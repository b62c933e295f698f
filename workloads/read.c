/* Picks the reader for a workload file. */
#include "sim/base/file_kind.h"
#include "workloads/format/physical_log.h"
#include "workloads/format/reader.h"
#include "workloads/format/unit_check.h"
#include "workloads/workload.h"

Workload *workload_parse(Pool *pool, TextFile *file, const WorkloadOptions *options, Error *error)
{
    Workload *workload = pool_new(pool, Workload);
    workload->path = file->path = text_copy(pool, file->path);
    if (is_physical_log(file))
        return physical_log_parse(pool, file, workload, error) ? workload : NULL;
    if (!workload_text_parse(pool, file, options->time_unit, workload, error))
        return NULL;
    warn_about_times(pool, workload);
    return workload;
}

Workload *workload_read(Pool *pool, const char *path, const WorkloadOptions *options, Error *error)
{
    TextFile file;
    return text_file_read_as(pool, path, FILE_WORKLOAD, &file, error)
               ? workload_parse(pool, &file, options, error)
               : NULL;
}
