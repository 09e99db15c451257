/* The environment variables that the manual lists. */
#include "cli/manual/manual.h"

const EnvironmentVariable variable_table[] = {
    {"CUDA_VISIBLE_DEVICES", "as for any CUDA program, by index or UUID"},
    {"CUDA_HOME, CUDA_PATH", "where to look first for a toolkit, to report its version"},
    {"NO_COLOR", "turns colour off"},
    {"BUSMETER_SYSROOT", "a folder to read /sys, /etc and /dev/kmsg under, such as a saved tree"},
    {"BUSMETER_HOST_NAME", "the name for reports and %h, in place of a container's own"},
    {"BUSMETER_NCCL", "the NCCL library to load, as --nccl gives it"},
    {"BUSMETER_RENDEZVOUS", "where the tasks of a job meet, as --rendezvous gives it"},
    {"BUSMETER_TOKEN", "a secret that each task of a job must show there"},
    {"BUSMETER_TIMEOUT", "--timeout for the drop-ins"},
    {"BUSMETER_BANDWIDTHTEST",
     "with the value demo-suite, bandwidthTest prints as the one in CUDA's demo suite"},
    {"BUSMETER_NVBANDWIDTH",
     "with the value 0.9 or 0.10, nvbandwidth numbers its tests and prints as that version"},
};

const size_t variable_count = COUNT_OF(variable_table);
