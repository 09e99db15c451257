#include "report/finding.h"

const char *const severity_names[SEVERITY_COUNT] = {"note", "warn", "fail"};

const FindingKind finding_kinds[FINDING_COUNT] = {
    [FINDING_CORRUPT] =
        {"corrupt", SEVERITY_FAIL, EXIT_CORRUPT,
         "Do not trust work that uses this path. Between GPUs, look at the IOMMU and ACS "
         "settings and try --route staged; otherwise look for Xid and ECC errors in the kernel log."},
    [FINDING_HUNG] =
        {"hung", SEVERITY_FAIL, EXIT_BROKEN,
         "Look for driver errors in the kernel log. On a heavily loaded machine, try a longer --timeout."},
    [FINDING_CRASHED] = {"crashed", SEVERITY_FAIL, EXIT_BROKEN,
                         "Look for driver errors, or the out-of-memory killer, in the kernel log."},
    [FINDING_FAILED] = {"failed", SEVERITY_FAIL, EXIT_BROKEN, "Look for driver errors in the kernel log."},
    [FINDING_DRIVER_BROKEN] =
        {"driver-broken", SEVERITY_FAIL, EXIT_BROKEN,
         "Check that the kernel module and the driver's libraries are of one version and, on "
         "a machine with NVSwitches, that Fabric Manager is running."},
    [FINDING_API_MISSING] =
        {"api-missing", SEVERITY_WARN, EXIT_INCONCLUSIVE,
         "Install its driver, give the container access to the GPU, or choose another --api."},
    [FINDING_NO_DEVICE] = {"no-such-device", SEVERITY_WARN, EXIT_INCONCLUSIVE,
                           "Choose among the devices that the report lists.", true},
    [FINDING_NO_ROOM] = {"no-room", SEVERITY_WARN, EXIT_INCONCLUSIVE,
                         "Choose a smaller --size, or free some memory."},
    [FINDING_BUSY] = {"busy", SEVERITY_WARN, EXIT_INCONCLUSIVE,
                      "Run again when the GPU is free, and check its compute mode."},
    [FINDING_STOPPED] = {"stopped", SEVERITY_WARN, EXIT_INCONCLUSIVE,
                         "Allow more time, or measure fewer paths."},
    [FINDING_NOTHING_MEASURED] = {"nothing-measured", SEVERITY_WARN, EXIT_INCONCLUSIVE,
                                  "Widen the choice of APIs, devices or methods."},
    [FINDING_DRIVER_DECLINED] =
        {"driver-declined", SEVERITY_WARN, EXIT_OK,
         "The other paths were measured. If the kernels did not load, see that the driver's PTX compiler "
         "(libnvidia-ptxjitcompiler) is installed and that the GPU is Maxwell or later."},
    [FINDING_NVML_BROKEN] = {"nvml-broken", SEVERITY_WARN, EXIT_OK,
                             "Link facts and limits may be missing. See whether nvidia-smi works."},
    [FINDING_SENSORS_UNREAD] = {"sensors-unread", SEVERITY_NOTE, EXIT_OK, "Try a longer --timeout."},
    [FINDING_NUMA_PLACEMENT] =
        {"numa-placement", SEVERITY_WARN, EXIT_OK,
         "A low figure may be due to the memory's place, not to the link. Check that node's "
         "free memory and this job's cpuset."},
    [FINDING_NUMA_UNKNOWN] = {"numa-unknown", SEVERITY_NOTE, EXIT_OK,
                              "Host figures may be those of another node. In a container, allow mbind and "
                              "move_pages (--cap-add SYS_NICE)."},
    [FINDING_NO_GPU] = {"no-gpu", SEVERITY_NOTE, EXIT_OK,
                        "If the machine has one, install its driver or give the container access to it."},
};
