/* Finds the mount and the block device of an open file. */
#pragma once

#include "os/scratch.h"

Volume volume_of(int descriptor);
