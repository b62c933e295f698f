#include "sim/base/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *path;
    const char *temporary_path; /* NULL for a device or a pipe, and once renamed */
    FILE *stream;
} PendingFile;

struct Output {
    Pool *pool;
    ARRAY(PendingFile) files;
    TextList new_folders;
};

static void discard(void *resource)
{
    Output *output = resource;
    for (size_t i = 0; i < output->files.count; i++) {
        PendingFile *file = &output->files.items[i];
        if (file->stream)
            fclose(file->stream);
        if (file->temporary_path)
            unlink(file->temporary_path);
    }
    /* rmdir spares a folder that holds anything. */
    for (size_t i = output->new_folders.count; i-- > 0;)
        rmdir(output->new_folders.items[i]);
}

Output *output_create(Pool *pool)
{
    Output *output = pool_new(pool, Output);
    output->pool = pool;
    pool_adopt(pool, output, discard);
    return output;
}

static bool cannot_write(const char *path, int problem, Error *error)
{
    const char *remedy = problem == ENOSPC || problem == EDQUOT || problem == EFBIG
                             ? "free some space or choose another disk"
                             : "choose another path";
    return bad_input(error, "%s: cannot write there (%s); %s", path, strerror(problem), remedy);
}

bool output_folder(Output *output, const char *path, Error *error)
{
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        const char *folder = text_format(output->pool, "%.*s", (int)end, path);
        if (mkdir(folder, 0777) == 0)
            array_push(output->pool, &output->new_folders, folder);
        else if (errno != EEXIST && access(folder, F_OK) != 0)
            return cannot_write(path, errno, error);
    }
    struct stat status;
    if (stat(path, &status) != 0 || access(path, W_OK) != 0)
        return cannot_write(path, errno, error);
    return S_ISDIR(status.st_mode) || cannot_write(path, ENOTDIR, error);
}

FILE *output_open(Output *output, const char *path, Error *error)
{
    /* Renaming over a link or a device such as /dev/stdout would replace it, not write to it. */
    struct stat status;
    bool special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    char *resolved = special ? NULL : realpath(path, NULL);
    if (resolved)
        pool_adopt(output->pool, resolved, free);
    array_push(output->pool, &output->files,
               (PendingFile){.path = text_copy(output->pool, resolved ? resolved : path)});
    PendingFile *file = &output->files.items[output->files.count - 1];
    if (!special)
        file->temporary_path = text_format(output->pool, "%s.%ld.part", file->path, (long)getpid());
    file->stream = special ? fopen(path, "w") : fopen(file->temporary_path, "wx");
    if (!file->stream) {
        file->temporary_path = NULL;
        cannot_write(path, errno, error);
    }
    return file->stream;
}

bool output_text(Output *output, const char *path, const char *text, Error *error)
{
    FILE *stream = output_open(output, path, error);
    if (!stream)
        return false;
    return fputs(text, stream) != EOF || cannot_write(path, errno, error);
}

bool output_commit(Output *output, Error *error)
{
    for (size_t i = 0; i < output->files.count; i++) {
        PendingFile *file = &output->files.items[i];
        if (!file->stream)
            continue;
        bool failed_earlier = ferror(file->stream) != 0;
        bool closed = fclose(file->stream) == 0;
        file->stream = NULL;
        if (failed_earlier || !closed)
            return cannot_write(file->path, closed ? EIO : errno, error);
    }
    for (size_t i = 0; i < output->files.count; i++) {
        PendingFile *file = &output->files.items[i];
        if (file->temporary_path && rename(file->temporary_path, file->path) != 0)
            return cannot_write(file->path, errno, error);
        file->temporary_path = NULL;
    }
    output->new_folders.count = 0;
    return true;
}
