/* What NCCL and its tests log besides figures: errors, and the choices and settings that cost bandwidth. */
#pragma once

#include "import/importer.h"

void read_nccl_log(Importer *importer, const char *text);
