#include "os/posix/volume.h"
#include "os/sysfs.h"

#include <dirent.h>
#include <linux/magic.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

/* How many stacked block devices are followed. Encryption on a logical volume on multipath makes three. */
#define LAYERS_MAX 8

static const char *const remote_types[] = {"afs",       "beegfs",         "ceph",       "cifs",
                                           "dvs",       "fuse.ceph-fuse", "fuse.daos",  "fuse.gcsfuse",
                                           "fuse.s3fs", "fuse.glusterfs", "fuse.sshfs", "lustre",
                                           "nfs",       "nfs4",           "gpfs",       "panfs",
                                           "pvfs2",     "smb3",           "wekafs"};

/* File systems with a cache that direct I/O does not bypass. `type` is a prefix of the name. */
static const struct {
    const char *type, *cache;
} own_caches[] = {{"fuse", "a FUSE program may keep its own cache"},
                  {"zfs", "ZFS may answer from its own cache"},
                  {"virtiofs", "the host may cache a shared folder"},
                  {"9p", "the host may cache a shared folder"},
                  {"vboxsf", "the host may cache a shared folder"}};

static Label take_word(const char **text) {
    const char *const word = *text + strspn(*text, " ");
    *text = word + strcspn(word, " \n");
    return label("%.*s", (int)(*text - word), word);
}

/* Matches by mount id if possible: files on btrfs and overlayfs have device numbers that no mount has. */
static void read_mount(int descriptor, dev_t device, Volume *volume) {
    FILE *const mounts = os_open_file(system_path("/proc/self/mountinfo").text);
    if (mounts == NULL) {
        return;
    }
    /* NAN before Linux 3.15. */
    const double id = sysfs_number_after("/proc/self/fdinfo", label("%d", descriptor).text, "mnt_id:");
    const Label number = label(" %u:%u ", major(device), minor(device));
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, mounts) > 0;) {
        const char *tail = text_after_key(line, " - ");
        if (tail != NULL && (isnan(id) ? strstr(line, number.text) != NULL : strtod(line, NULL) == id)) {
            volume->file_system = take_word(&tail);
            volume->device = take_word(&tail);
        }
    }
    free(line);
    fclose(mounts);
}

/* Steps from a partition to its disk, or from a mapped device to the one under it, if there is only one. */
static bool descend(char directory[PATH_BYTES]) {
    if (sysfs_text(directory, "partition").text[0] != '\0') {
        return os_format_path(directory, "%s/..", directory);
    }
    DIR *const parts = opendir(sysfs_path(directory, "slaves").text);
    if (parts == NULL) {
        return false;
    }
    char path[PATH_BYTES];
    uint32_t count = 0;
    for (const struct dirent *part = NULL; (part = readdir(parts)) != NULL;) {
        if (part->d_name[0] != '.' && count++ == 0) {
            os_format_path(path, "%s/slaves/%s", directory, part->d_name);
        }
    }
    closedir(parts);
    return count == 1 && os_format_path(directory, "%s", path);
}

static void read_block_device(dev_t device, Volume *volume) {
    SystemPath path = system_path("/sys/dev/block/%u:%u", major(device), minor(device));
    char *const directory = path.text;
    char resolved[PATH_BYTES];
    if (!os_resolve_path(directory, resolved)) {
        return;
    }
    volume->device = label("%s", os_file_name(resolved));
    for (uint32_t layer = 0; layer < LAYERS_MAX && descend(directory); layer++) {
    }
    volume->model = excerpt(sysfs_text(directory, "device/model").text);
    const char *const disk = os_resolve_path(directory, resolved) ? os_file_name(resolved) : "";
    volume->is_memory =
        volume->is_memory || text_after(disk, "zram") != NULL || text_after(disk, "ram") != NULL;
    if (text_after(disk, "loop") != NULL && strcmp(sysfs_text(directory, "loop/dio").text, "1") != 0) {
        volume->own_cache = "the loop device goes through the page cache";
    }
}

Volume volume_of(int descriptor) {
    Volume volume = {0};
    struct statfs system;
    volume.is_memory =
        fstatfs(descriptor, &system) == 0 && (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
    struct stat file;
    if (fstat(descriptor, &file) != 0) {
        return volume;
    }
    read_mount(descriptor, file.st_dev, &volume);
    struct stat source;
    const bool names_device = text_after(volume.device.text, "/dev/") != NULL &&
                              stat(volume.device.text, &source) == 0 && S_ISBLK(source.st_mode);
    read_block_device(major(file.st_dev) == 0 && names_device ? source.st_rdev : file.st_dev, &volume);
    if (strcmp(volume.device.text, volume.file_system.text) == 0 || strcmp(volume.device.text, "none") == 0) {
        volume.device = (Label){{0}};
    }
    FOR_EACH(type, remote_types, COUNT_OF(remote_types)) {
        volume.is_remote |= strcmp(volume.file_system.text, *type) == 0;
    }
    FOR_EACH(known, own_caches, COUNT_OF(own_caches)) {
        if (text_after(volume.file_system.text, known->type) != NULL) {
            volume.own_cache = known->cache;
        }
    }
    return volume;
}
