#include "model/codes.h"

const Code exit_codes[] = {
    {0, "ok", "Measured; for check and compare, nothing failed.",
     "Read any warnings; they do not change the exit code."},
    {1, "fault", "check or compare found a fault.",
     "Keep jobs off the machine, and follow the advice of the first failing finding."},
    {2, "usage", "A bad option, an unreadable input or an unwritable output.",
     "The message names the value."},
    {3, "corrupt", "Data arrived corrupted. This outranks every other code.", "Keep jobs off the machine."},
    {4, "inconclusive",
     "What was asked for could not be measured: no such API or GPU, a busy GPU, too little memory or time.",
     "This says nothing against the machine. Remove the cause and run again."},
    {5, "broken",
     "A driver is there but would not start, or a call hung, crashed or failed. This outranks 1 and 4.",
     "Keep jobs off the machine, and look in the kernel log."},
};

const Code cuda_errors[] = {
    {2, "CUDA_ERROR_OUT_OF_MEMORY", "The GPU's memory, or the host's pinnable memory, has run out.",
     "See with busmeter info which processes hold it."},
    {3, "CUDA_ERROR_NOT_INITIALIZED", "The driver could not start.",
     "See that /dev/nvidia-uvm exists and, on a machine with NVSwitches, that Fabric Manager is running."},
    {34, "CUDA_ERROR_STUB_LIBRARY", "The toolkit's stub libcuda was loaded in place of the driver's.",
     "Take the stubs folder out of LD_LIBRARY_PATH."},
    {35, "cudaErrorInsufficientDriver", "There is no driver, or it is older than the program's CUDA runtime.",
     "Install a newer driver, or give the container access to the GPU."},
    {46, "CUDA_ERROR_DEVICE_UNAVAILABLE",
     "The GPU's compute mode forbids its use, or another process holds it exclusively.",
     "Run again when it is free."},
    {100, "CUDA_ERROR_NO_DEVICE", "The driver sees no GPU.",
     "Check CUDA_VISIBLE_DEVICES, that the kernel module is loaded, and that the job or container was given "
     "a GPU."},
    {101, "CUDA_ERROR_INVALID_DEVICE", "A device number is wrong, or one GPU failed to start.",
     "Check CUDA_VISIBLE_DEVICES for repeats, and the kernel log for a GPU that fell off the bus."},
    {205, "CUDA_ERROR_MAP_FAILED", "Memory could not be mapped, most often a peer's.",
     "Compare the GPUs' BAR1 sizes, and enable Above 4G Decoding and Resizable BAR in the firmware."},
    {214, "CUDA_ERROR_ECC_UNCORRECTABLE", "The GPU's memory has an error that ECC could not correct.",
     "Reset the GPU so that it retires the row; replace it if the error returns."},
    {217, "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED", "These two GPUs cannot reach each other's memory.",
     "That is no fault; copies between them are staged through the host."},
    {220, "CUDA_ERROR_NVLINK_UNCORRECTABLE", "An NVLink had an error that it could not correct.",
     "Look for Xid 74 in the kernel log, and have the GPU or bridge reseated."},
    {221, "CUDA_ERROR_JIT_COMPILER_NOT_FOUND", "The driver's PTX compiler is missing.",
     "Install libnvidia-ptxjitcompiler, or mount it into the container."},
    {222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "The kernels are newer than the driver.",
     "Install a newer driver."},
    {700, "CUDA_ERROR_ILLEGAL_ADDRESS",
     "A kernel touched memory that it may not; between GPUs, peer access may be broken.",
     "Look for Xid and IOMMU faults in the kernel log."},
    {702, "CUDA_ERROR_LAUNCH_TIMEOUT", "A display's watchdog stopped a kernel.",
     "Choose a smaller size, or a GPU without a display."},
    {711, "CUDA_ERROR_TOO_MANY_PEERS", "Without a switch, a GPU has at most eight peers at a time.",
     "Choose fewer GPUs."},
    {719, "CUDA_ERROR_LAUNCH_FAILED", "Work on the GPU failed.", "Look for Xid errors in the kernel log."},
    {801, "CUDA_ERROR_NOT_SUPPORTED", "This GPU, driver or virtual machine does not offer that operation.",
     "On a virtual GPU, check its profile and licence."},
    {802, "CUDA_ERROR_SYSTEM_NOT_READY", "The NVSwitch fabric is not up, although nvidia-smi lists the GPUs.",
     "Start Fabric Manager (systemctl start nvidia-fabricmanager), whose version must equal the driver's, "
     "and wait until it is ready."},
    {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "libcuda and the kernel module are of different versions.",
     "Reboot after a driver upgrade; in a container, take an old compat folder out of the library path."},
    {804, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
     "The forward-compatibility libcuda was loaded on a GPU that does not allow it.",
     "Remove cuda-compat from the image or the library path, or upgrade the host's driver."},
    {805, "CUDA_ERROR_MPS_CONNECTION_FAILED", "The MPS control daemon or server cannot be reached.",
     "Start nvidia-cuda-mps-control, or correct CUDA_MPS_PIPE_DIRECTORY."},
    {806, "CUDA_ERROR_MPS_RPC_FAILURE", "A call to the MPS server failed.",
     "Look in the MPS server's log, and restart it."},
    {807, "CUDA_ERROR_MPS_SERVER_NOT_READY",
     "The MPS server takes no new clients, as while it recovers from a client's fault.",
     "Run again when it is ready."},
    {808, "CUDA_ERROR_MPS_MAX_CLIENTS_REACHED", "The MPS server has no room for another client.",
     "Run again when a client has ended."},
    {809, "CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED", "The MPS server has no more connections to the GPU.",
     "Run again when a client has ended."},
    {810, "CUDA_ERROR_MPS_CLIENT_TERMINATED", "The MPS server ended this client.", "Run again."},
    {999, "CUDA_ERROR_UNKNOWN", "The driver failed without saying why, often after a suspend or a lost GPU.",
     "Reload the nvidia_uvm module or reboot, and look in the kernel log."},
};

const size_t exit_code_count = COUNT_OF(exit_codes);
const size_t cuda_error_count = COUNT_OF(cuda_errors);

const Code *cuda_error(int32_t code) {
    for (size_t i = 0; i < cuda_error_count; i++) {
        if (cuda_errors[i].code == code) {
            return &cuda_errors[i];
        }
    }
    return NULL;
}
