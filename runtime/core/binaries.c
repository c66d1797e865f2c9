/* Built kernels, kept between starts in the user's cache folder.
 *
 * A file holds its whole key, so no other program's binary can be taken for the wanted one. There
 * are only so many names, which bounds the folder: a new file replaces whichever had its name. */
#include "device.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RT_BINARY_NAMES 256
#define RT_MAX_BINARY_BYTES ((size_t)64 << 20)

typedef struct rt_binary_header {
    uint64_t key_length, binary_length, checksum;
} rt_binary_header;

/* FNV-1a. */
static uint64_t hash_bytes(const void *bytes, size_t length) {
    uint64_t hash = 0xcbf29ce484222325u;
    for (size_t i = 0; i < length; i++) {
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3u;
    }
    return hash;
}

/* Makes the folder, if need be. What others can write to is not used, since a binary is code. */
static bool binary_folder(char path[static PATH_MAX]) {
    const char *limit = secure_getenv("RT_COMPILE_CACHE_MB");
    if (limit && !strcmp(limit, "0")) return false;
    const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    int length = -1;
    if (cache && *cache == '/') {
        length = snprintf(path, PATH_MAX, "%s/rt/kernels", cache);
    } else if (home && *home == '/') {
        length = snprintf(path, PATH_MAX, "%s/.cache/rt/kernels", home);
    }
    if (length < 0 || length >= PATH_MAX) return false;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 022);
}

static bool binary_path(const char *key, const char *suffix, char path[static PATH_MAX]) {
    if (!binary_folder(path)) return false;
    size_t end = strlen(path);
    unsigned name = (unsigned)(hash_bytes(key, strlen(key)) % RT_BINARY_NAMES);
    return (size_t)snprintf(path + end, PATH_MAX - end, "/%02x%s", name, suffix) < PATH_MAX - end;
}

bool rt_binaries_are_kept(void) {
    char path[PATH_MAX];
    return binary_folder(path) && access(path, W_OK) == 0;
}

unsigned char *rt_binary_load(const char *key, size_t *length) {
    char path[PATH_MAX];
    FILE *file = binary_path(key, "", path) ? fopen(path, "rbe") : NULL;
    if (!file) return NULL;
    rt_binary_header header;
    bool is_whole = fread(&header, sizeof header, 1, file) == 1 &&
                    header.key_length == strlen(key) && header.binary_length <= RT_MAX_BINARY_BYTES;
    /* The key comes last, so that the allocation starts with the binary. */
    size_t total = is_whole ? header.binary_length + header.key_length : 0;
    unsigned char *bytes = is_whole ? malloc(total) : NULL;
    is_whole = bytes && fread(bytes, total, 1, file) == 1 &&
               !memcmp(bytes + header.binary_length, key, header.key_length) &&
               hash_bytes(bytes, header.binary_length) == header.checksum;
    fclose(file);
    if (!is_whole) {
        free(bytes);
        return NULL;
    }
    *length = header.binary_length;
    return bytes;
}

void rt_binary_store(const char *key, const unsigned char *binary, size_t length) {
    char path[PATH_MAX], draft[PATH_MAX];
    if (length > RT_MAX_BINARY_BYTES) return;
    if (!binary_path(key, "", path) || !binary_path(key, ".XXXXXX", draft)) return;
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0) return;
    FILE *file = fdopen(descriptor, "wb");
    rt_binary_header header = {strlen(key), length, hash_bytes(binary, length)};
    bool is_written = file && fwrite(&header, sizeof header, 1, file) == 1 &&
                      fwrite(binary, length, 1, file) == 1 &&
                      fwrite(key, header.key_length, 1, file) == 1;
    bool is_closed = (file ? fclose(file) : close(descriptor)) == 0;
    if (!is_written || !is_closed || rename(draft, path)) unlink(draft);
}
