/* From an open file to its mount and its block device. */
#pragma once

#include "os/scratch.h"

Volume volume_of(int descriptor, const char *root);
