#include "sim/base/text_file.h"

#include "sim/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char BLANKS[] = " \t\r\n\f\v";

static bool starts_with(const char *bytes, size_t length, const char *prefix)
{
    return length >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

/* Windows writes UTF-16 with a mark; without one, ASCII shows as every other byte zero. */
static const char *utf16_encoding(const char *bytes, size_t length)
{
    bool has_two = length >= 4;
    if (starts_with(bytes, length, "\xFF\xFE") ||
        (has_two && bytes[0] && !bytes[1] && bytes[2] && !bytes[3]))
        return "UTF-16LE";
    if (starts_with(bytes, length, "\xFE\xFF") ||
        (has_two && !bytes[0] && bytes[1] && !bytes[2] && bytes[3]))
        return "UTF-16BE";
    return NULL;
}

static bool convert_to_utf8(Pool *pool, const char *encoding, TextFile *file)
{
    size_t room = 2 * file->length;
    char *converted = pool_array(pool, char, room + 1);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    char *end = converted;
    size_t status = iconv(converter, &file->text, &file->length, &end, &room);
    iconv_close(converter);
    file->text = converted;
    file->length = (size_t)(end - converted);
    return status != (size_t)-1;
}

static void normalise(TextFile *file)
{
    static const struct {
        const char *found;
        char meant; /* 0: nothing */
    } replacements[] = {
        {"\r\r\n", '\n'},      /* CRLF converted twice */
        {"\r\n", '\n'},        /* Windows */
        {"\r", '\n'},          /* classic Mac OS */
        {"\xC2\xA0", ' '},     /* no-break space */
        {"\xE2\x80\xAF", ' '}, /* narrow no-break space */
        {"\xE2\x80\x8B", 0},   /* zero-width space */
        {"\xEF\xBB\xBF", 0},   /* byte-order mark */
        {"\x1A", 0},           /* DOS end of file */
    };
    size_t kept = 0;
    for (size_t at = 0; at < file->length;) {
        char next = file->text[at];
        size_t used = 1;
        bool plain = (next >= ' ' && next <= '~') || next == '\t' || next == '\n';
        for (size_t i = 0; !plain && i < COUNT_OF(replacements); i++) {
            if (starts_with(file->text + at, file->length - at, replacements[i].found)) {
                next = replacements[i].meant;
                used = strlen(replacements[i].found);
                break;
            }
        }
        if (next)
            file->text[kept++] = next;
        at += used;
    }
    file->text[kept] = '\0';
    file->length = kept;
}

static bool decode_in_place(Pool *pool, TextFile *file, Error *error)
{
    const char *encoding = utf16_encoding(file->text, file->length);
    if (encoding && !convert_to_utf8(pool, encoding, file))
        return bad_input(error, "%s:1: the UTF-16 text is damaged; save it again as UTF-8",
                         file->path);
    const char *nul = memchr(file->text, '\0', file->length);
    if (nul) {
        int line = 1;
        for (const char *at = file->text; at < nul; at++)
            line += *at == '\n';
        return bad_input(error, "%s:%d: this is binary data; give a plain text file, unpacked",
                         file->path, line);
    }
    normalise(file);
    return true;
}

bool text_file_decode(Pool *pool, const char *path, const char *bytes, size_t length,
                      TextFile *file, Error *error)
{
    Text copy = {.pool = pool};
    text_append_bytes(&copy, bytes, length);
    *file = (TextFile){.path = text_copy(pool, path), .text = copy.chars, .length = length};
    return decode_in_place(pool, file, error);
}

/* Reads to the end, as a pipe has no size. Returns 0 or an errno. */
static int read_all(int descriptor, Text *content)
{
    struct stat status;
    if (fstat(descriptor, &status) == 0 && status.st_size > (off_t)TEXT_FILE_MAX_BYTES)
        return EFBIG;
    char block[1 << 14];
    for (;;) {
        ssize_t got = read(descriptor, block, sizeof block);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return errno;
        text_append_bytes(content, block, (size_t)got);
        if (got == 0)
            return 0;
        if (content->length > TEXT_FILE_MAX_BYTES)
            return EFBIG;
    }
}

bool text_file_read(Pool *pool, const char *path, TextFile *file, Error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return bad_input(error, "%s: cannot open it (%s); check the path", path, strerror(errno));
    Text content = {.pool = pool};
    int problem = read_all(descriptor, &content);
    close(descriptor);
    if (problem == EFBIG)
        return bad_input(error, "%s: the file is over the limit of %zu MiB; is it the right one?",
                         path, TEXT_FILE_MAX_BYTES >> 20);
    if (problem || !content.chars)
        return bad_input(error, "%s: cannot read it (%s); give a text file", path,
                         strerror(problem));
    *file =
        (TextFile){.path = text_copy(pool, path), .text = content.chars, .length = content.length};
    return decode_in_place(pool, file, error);
}

char *text_file_next_line(TextFile *file)
{
    if (file->cursor >= file->length)
        return NULL;
    char *line = file->text + file->cursor;
    size_t length = strcspn(line, "\n");
    line[length] = '\0';
    file->cursor += length + 1;
    file->line++;
    return line;
}

size_t split_fields(char *line, char **fields, size_t most)
{
    size_t count = 0;
    char *rest = NULL;
    for (char *field = strtok_r(line, BLANKS, &rest); field;
         field = strtok_r(NULL, BLANKS, &rest)) {
        if (count < most)
            fields[count] = field;
        count++;
    }
    return count;
}

char *trim_blanks(char *string)
{
    string += strspn(string, BLANKS);
    size_t length = strlen(string);
    while (length > 0 && strchr(BLANKS, string[length - 1]))
        length--;
    string[length] = '\0';
    return string;
}
