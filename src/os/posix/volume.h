/* From an open file to its mount and its block device. */
#ifndef BUSMETER_OS_POSIX_VOLUME_H
#define BUSMETER_OS_POSIX_VOLUME_H

#include "os/scratch.h"

Volume volume_of(int descriptor, const char *root);

#endif
