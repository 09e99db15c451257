/* The rows of finding_kinds, in the order shown within a severity. finding_kinds.h makes the codes from them,
 * and finding_kinds.c the table.
 *
 * A row has the code, the name, the effect, the meaning and the advice. A meaning states its threshold and
 * the reason for it; the numbers themselves are in health/thresholds.h, model/result_lookup.h and compare/.
 */
/* clang-format off */
ROW(FINDING_CORRUPT, "corrupt", FAILS(EXIT_CORRUPT),
    "A transfer delivered wrong bytes, or a GPU's memory did not keep what was written. Once is enough.",
    "Do not trust work that uses this path. Between GPUs, look at the IOMMU and ACS settings; otherwise look "
    "for Xid and ECC errors in the kernel log.",
    .about = ABOUT_HARDWARE)
ROW(FINDING_MISCALCULATED, "miscalculated", FAILS(EXIT_CORRUPT),
    "In a burn, threads that did the same arithmetic got different answers. Once is enough.",
    "Trust no result from this GPU. Undo any overclock, check its cooling and power, and return it if it recurs.",
    .about = ABOUT_HARDWARE)
ROW(FINDING_DRIVER_BROKEN, "driver-broken", FAILS(EXIT_BROKEN),
    "A driver is installed but would not start.",
    "Check that the kernel module and the driver's libraries are of one version, and look in the kernel log.")
ROW(FINDING_HUNG, "hung", FAILS(EXIT_BROKEN),
    "A step gave no answer within --timeout.",
    KERNEL_LOG " On a heavily loaded machine, try a longer --timeout.")
ROW(FINDING_CRASHED, "crashed", FAILS(EXIT_BROKEN),
    "The worker process that held the driver died.",
    "Look for driver errors, or the out-of-memory killer, in the kernel log.")
ROW(FINDING_FAILED, "failed", FAILS(EXIT_BROKEN), "A driver call returned an error.", KERNEL_LOG)
ROW(FINDING_RANK_MISSING, "rank-missing", FAILS(EXIT_BROKEN),
    "A task of a job of collectives did not reach task 0 within --timeout.",
    "See whether the launcher started it, and whether its node can reach task 0's port; --rendezvous chooses that.")
ROW(FINDING_GPU_COUNT, "gpu-count", FAULT,
    "Fewer GPUs work than --expect-gpus.",
    "Compare with lspci and nvidia-smi -L, and look in the kernel log for a GPU that fell off the bus.",
    .from_request = true)
ROW(FINDING_GPU_LOST, "gpu-lost", FAULT,
    "The driver knows of a GPU that it can no longer reach, or lspci reads a GPU as gone.",
    "Look for Xid 79 in the kernel log; power-cycle the machine, and have the GPU reseated if it returns.")
ROW(FINDING_IMPLAUSIBLE, "implausible", FAULT,
    "A figure is over 102% of its link's limit, or 125% of its memory's, which leaves room for overclocking. "
    "A path that beats its wire is not moving the data.",
    "Do not trust this path. Look at the IOMMU and ACS settings, and at any patched driver.")
ROW(FINDING_PCIE_WIDTH, "pcie-width", FAULT,
    "Under load, a link between a data-centre GPU and its root port has fewer lanes than both its ends support; or "
    "a desktop card's link fell to one lane.",
    RESEAT " If the slot is wired narrower than it claims, say so with --expect-link.",
    .about = ABOUT_PCIE_LINK | ABOUT_HARDWARE)
ROW(FINDING_PCIE_GENERATION, "pcie-generation", FAULT,
    "Under load, such a link runs at a lower generation than both its ends support; or a desktop card's link fell "
    "to Gen1. At idle that is normal.",
    RESEAT,
    .about = ABOUT_PCIE_LINK | ABOUT_HARDWARE)
ROW(FINDING_PCIE_LIMIT, "pcie-limit", FAULT,
    "A port holds a module's link under 70% of a like module's, or to Gen2 or two lanes; or any data-centre GPU's "
    "to Gen1. No server is built that way.",
    "Check the port's link speed and bifurcation in the firmware, and the board's retimers and cables.",
    .about = ABOUT_PCIE_LINK | ABOUT_HARDWARE)
ROW(FINDING_LINK_EXPECTED, "link-expected", FAULT,
    "The link under load is narrower or older than --expect-link, or a bridge above it carries less.", RESEAT,
    .from_request = true,
    .about = ABOUT_PCIE_LINK)
ROW(FINDING_NVLINK_DOWN, "nvlink-down", FAULT,
    "A GPU has fewer active NVLinks than its model or its like siblings, those outside this job included. Links "
    "are counted, since one of 18 costs less than ordinary scatter.",
    "Restart Fabric Manager or reset the GPU; if the links stay down, have the module or bridge reseated.",
    .about = ABOUT_NVLINKS | ABOUT_HARDWARE)
ROW(FINDING_NVLINK_SLOW, "nvlink-slow", FAULT,
    "A GPU's NVLink runs at under 80% of the rate of its model's or a like GPU's. Sound links all have one rate.",
    "Reset the GPU so that its links train again; if they stay slow, have the module or bridge reseated.",
    .about = ABOUT_NVLINKS | ABOUT_HARDWARE)
ROW(FINDING_PEER_ACCESS_LOST, "peer-access-lost", FAULT,
    "NVLinks join two modules, but the driver gives them no peer access, so their traffic goes through the host.",
    "See that Fabric Manager runs and matches the driver's version; then reset the GPUs.")
ROW(FINDING_HOST_LINK_SLOW, "host-link-slow", FAULT,
    "Pinned copies by engine reach under 55% of the link's limit. A link at half its rate cannot pass 50%, and a "
    "sound one on a shared host still gives over 60%. The bar is 25% in a guest whose link reads as whole, and as "
    "low where the host is shown to be the cause; with memory on a far NUMA node it is 27% or 8 GB/s. Over "
    "NVLink-C2C: under 90 GB/s, a fifth of its 450.",
    "Stop other traffic and run again. If it stays slow, move the card to another slot to tell card from board.",
    .about = ABOUT_HOST_RATE | ABOUT_HARDWARE)
ROW(FINDING_MEMORY_LIMIT, "memory-limit", FAULT,
    "A data-centre GPU's memory clock times bus width is under 80% of a like GPU's, or 70% of its model's.",
    "Compare its VBIOS and its clocks (nvidia-smi -q -d CLOCK) with a sound GPU's, and reset it.",
    .about = ABOUT_HARDWARE)
ROW(FINDING_MEMORY_SLOW, "memory-slow", FAULT,
    "A copy within the GPU reaches under 55% of clock times bus width; sound cards give 65 to 92%. Or engine "
    "and kernel differ by three times there, where sound ones differ by a few percent.",
    "Check the GPU's clocks, temperature and power limit with busmeter info.",
    .about = ABOUT_HARDWARE)
ROW(FINDING_ODD_ONE_OUT, "odd-one-out", FAULT,
    "A GPU is under 70% of the best like GPU on a like link, or a pair under 70% of the best like pair (60% where "
    "the topology is unknown, as crossing sockets costs up to 35%). A slow row or column is one finding.",
    "Swap this GPU with a sibling to tell card from slot.",
    .about = ABOUT_HARDWARE)
ROW(FINDING_PEER_SLOW, "peer-slow", FAULT,
    "Direct copies reach under 55% of the NVLinks that join the pair, or under 25% of PCIe within one switch.",
    "For NVLink, check Fabric Manager and the link error counters. For PCIe, look at ACS and the IOMMU.")
ROW(FINDING_DIRECT_BELOW_STAGED, "direct-below-staged", FAULT,
    "Direct peer copies over NVLink or within a switch are under half as fast as copies staged through the host.",
    "Look at ACS on the bridges and at the IOMMU mode, or have applications turn peer access off.")
ROW(FINDING_COLLAPSE, "collapse", FAULT,
    "Flows that run together total under 70% of the slowest of them alone. Sharing a link divides its rate; it "
    "should not shrink it. For a host link both ways at once the bar is 30%, since hosts differ widely in that.",
    "Look at the firmware of the switch that these flows share, and at ACS and relaxed ordering.")
ROW(FINDING_BELOW_MINIMUM, "below-minimum", FAULT,
    "A figure is under a floor given with --min.",
    "Compare it with its expected range, to see whether the machine or the floor is at fault.",
    .from_request = true)
ROW(FINDING_ECC_UNCORRECTED, "ecc-uncorrected", FAULT,
    "The GPU has had an uncorrected ECC error since its driver loaded, or during the run.",
    "Reset the GPU so that it retires the rows; replace it if errors return.", .about = ABOUT_HARDWARE)
ROW(FINDING_REPAIR_FAILED, "repair-failed", FAULT,
    "The GPU could not replace bad memory, or has retired 63 pages, which is all that it can.",
    "Return the GPU.", .about = ABOUT_HARDWARE)
ROW(FINDING_REPAIR_PENDING, "repair-pending", FAULT,
    "The GPU has marked bad memory, which stays in use until a reset. Repairs that are done are no fault.",
    "Reset the GPU (nvidia-smi -r), or reboot.", .about = ABOUT_HARDWARE)
ROW(FINDING_SRAM_THRESHOLD, "sram-threshold", FAULT,
    "The GPU has had more uncorrected errors in its SRAM than its maker allows. SRAM cannot be repaired.",
    "Return the GPU.", .about = ABOUT_HARDWARE)
ROW(FINDING_RECOVERY_NEEDED, "recovery-needed", FAULT,
    "The driver says that the GPU needs a reset, a reboot or a drain.",
    "Do as the driver asks; the kernel log has the Xid that led to it.", .about = ABOUT_HARDWARE)
ROW(FINDING_XID_FAULT, "xid-fault", FAULT,
    "Since the driver loaded, the kernel has logged an Xid after which the GPU needs a reset, a reboot or a return.",
    "busmeter explain xid N says what to do.", .about = ABOUT_HARDWARE)
ROW(FINDING_SWITCH_FAULT, "switch-fault", FAULT,
    "Since the driver loaded, the kernel has logged a fatal error (SXid) of an NVLink switch.",
    "Reset all GPUs and switches, or reboot.")
ROW(FINDING_FABRIC_FAILED, "fabric-failed", FAULT,
    "The GPU has not joined the fabric of NVLink switches, or the fabric calls itself unhealthy.",
    "See that Fabric Manager runs and matches the driver. Then stop it, reset all GPUs, and start it again.",
    .about = ABOUT_NVLINKS)
ROW(FINDING_MULTICAST_FAILED, "multicast-failed", FAILS(EXIT_BROKEN),
    "The GPUs offer multicast memory, but could not bind any. Copies still work, but NCCL will not start.",
    "Stop Fabric Manager, reset all GPUs, and start it again; or reboot. NCCL_NVLS_ENABLE=0 only hides the fault.")
ROW(FINDING_NVLINK_ERRORS, "nvlink-errors", FAULT,
    "An NVLink had to recover during the run, or has ever failed to. A sound link never does.",
    "Reset the GPU; if the errors return, have the module or bridge reseated.",
    .about = ABOUT_NVLINKS | ABOUT_HARDWARE)
ROW(FINDING_XGMI_DOWN, "xgmi-down", FAULT,
    "An AMD GPU has fewer XGMI links than a like GPU.", "Reboot; if the links stay down, have the module reseated.",
    .about = ABOUT_HARDWARE)
ROW(FINDING_PCIE_FATAL, "pcie-fatal", FAULT,
    "A link between the GPU and its root port has had a fatal error, or had an uncorrected one during the run.",
    "Reboot. If it returns, reseat the card, its riser and its cables.", .about = ABOUT_HARDWARE)
ROW(FINDING_SLOWDOWN, "slowdown", FAULT,
    "A data-centre GPU's hardware has at least halved its clocks, for heat, the power brake or an alarm. An alarm "
    "alone must last two readings, since a change of clocks shows as one. The software power cap is sound.",
    "Check the cooling, the power supplies and the card's power cables.", .about = ABOUT_HARDWARE)
ROW(FINDING_TOO_HOT, "too-hot", FAULT,
    "The GPU has reached the temperature at which, by its own threshold, its hardware slows it. A burn stops loading it "
    "within 3 C of its shutdown temperature.",
    "Check the fans, the airflow and the heat sink.", .about = ABOUT_HARDWARE)
ROW(FINDING_BURN_SLOW, "burn-slow", FAULT,
    "A data-centre GPU ended a burn under 85% of its own settled rate or of a like GPU's, or its arithmetic ran "
    "under 75% of a like GPU's. Sound cards at their power cap differ by about a tenth in arithmetic.",
    "See its temperature, clocks and power in the report's telemetry; check its cooling and its power limit.",
    .about = ABOUT_HARDWARE)
ROW(FINDING_DIAGNOSTIC_FAILED, "diagnostic-failed", FAULT,
    "One of DCGM's tests of the hardware failed.",
    "Follow DCGM's message, and run busmeter check --burn 10min on that GPU to see whether the fault returns.",
    .about = ABOUT_HARDWARE)
ROW(FINDING_COLLECTIVE_SLOW, "collective-slow", FAULT,
    "A collective of 1 GiB or more reaches under 40% of a machine's NVLinks, where sound ones give 70% or more; or, "
    "when busmeter runs it between hosts, under 30% of their NICs. The bars are halved from 128 MiB to 1 GiB, and "
    "halved for collectives that do not pass data round a ring.",
    "Run busmeter check for the links and NICs; on a cluster, busmeter collectives --find-slow names the slow nodes.")
ROW(FINDING_NODE_SLOW, "node-slow", FAULT,
    "In --find-slow, a node's all-reduce stayed under 80% of sound nodes', alone or with sound partners. Sound pairs "
    "differ by a few percent.",
    "Leave it out of jobs, and run busmeter check on it; look at its NICs' cables and switch ports.")
ROW(FINDING_NIC_COUNT, "nic-count", FAULT,
    "Fewer ports are active at the rate than --expect-nics.",
    "Check those ports' cables, transceivers and switch ports, and that the subnet manager runs.",
    .from_request = true)
ROW(FINDING_NIC_FLAPPING, "nic-flapping", FAULT,
    "The link of a NIC that serves GPUs went down, or passed its own threshold of errors, during the run.",
    "Clean or replace its cable and transceivers.")
ROW(FINDING_PROCESS_LEFT, "process-left", FAULT,
    "Under --expect-idle, a process computes on the GPU or holds its memory, even after a wait of 5 s.",
    "End the process; if it will not end, reset the GPU or reboot.", .from_request = true)
ROW(FINDING_API_MISSING, "api-missing", INCONCLUSIVE,
    "An API named with --api has no driver or no device.",
    "Install its driver, give the container access to the GPU, or choose another --api.")
ROW(FINDING_NCCL_MISSING, "nccl-missing", INCONCLUSIVE,
    "Collectives were asked for, and there is no NCCL 2.7 or later to run them.",
    "Install it with pip install nvidia-nccl-cu12 (PyTorch brings it too), conda install -c conda-forge nccl, or the "
    "system's libnccl2; or give its path with --nccl.")
ROW(FINDING_NCCL_UNUSABLE, "nccl-unusable", INCONCLUSIVE,
    "NCCL would not run as it is installed or set up here, which says nothing of the hardware.",
    "See that it was built for this driver and GPU, that /dev/shm has room, and that its NCCL_ settings are valid.")
ROW(FINDING_NO_DEVICE, "no-such-device", INCONCLUSIVE,
    "A device that was named does not exist.", "Choose among the devices that busmeter info lists.",
    .from_request = true)
ROW(FINDING_MASK_IGNORED, "mask-ignored", WARNS,
    "ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES or ZE_AFFINITY_MASK names fewer cards than are visible. Its "
    "numbers cannot be matched to Vulkan's, so other jobs' GPUs may have been measured too.",
    "Name this job's GPUs with --device, by PCI address, or confine the job with a device cgroup.",
    .from_request = true)
ROW(FINDING_NOT_POSSIBLE, "not-possible", INCONCLUSIVE,
    "Every path that an option asked for was skipped, because this machine or API cannot do it.",
    "Give that option another value, or leave it out.", .from_request = true)
ROW(FINDING_NO_ROOM, "no-room", INCONCLUSIVE,
    "The buffers do not fit in the free memory.", "Choose a smaller --size, or free some memory.")
ROW(FINDING_CPUS_BOUND, "cpus-bound", INCONCLUSIVE,
    "A collective is slow while its ranks must share CPUs, each of which NCCL keeps busy.",
    "Give each GPU two CPUs: srun --cpus-per-task, or mpirun --bind-to none.")
ROW(FINDING_NO_WORKER, "no-worker", INCONCLUSIVE,
    "busmeter could not start one of its own worker processes, so the driver was never asked.",
    "Check the limits on processes and open files (ulimit -u, ulimit -n), and that /proc is mounted.")
ROW(FINDING_BUSY, "busy", INCONCLUSIVE,
    "The driver would not open the GPU, because of its compute mode, an exclusive user, or an MPS server that is full or out of reach.",
    "Run again when the GPU is free, and check its compute mode. Under MPS, see that the control daemon runs and has room for another client.")
ROW(FINDING_GPU_IN_USE, "gpu-in-use", NO_VERDICT(SEVERITY_WARN),
    "The GPU was over 20% busy, more than a desktop makes it, so its rates are not judged. check waits up to "
    "5 s and then leaves it alone.",
    "Run again when the GPU is idle; busmeter info lists its processes.")
ROW(FINDING_STOPPED, "stopped", INCONCLUSIVE,
    "An interrupt or --deadline ended the run early.", "Allow more time, or measure fewer paths.")
ROW(FINDING_NOTHING_MEASURED, "nothing-measured", INCONCLUSIVE,
    "No figure could be had, or an output holds nothing that can be judged. That is never a pass.", "Widen the choice of APIs, devices or methods.")
ROW(FINDING_TOOL_FAILED, "tool-failed", NO_VERDICT(SEVERITY_WARN),
    "Another tool crashed, or ended in an error that may be of its own making, so its run proves nothing.",
    "Run it again, and look in the kernel log for errors from that time.")
ROW(FINDING_UNCHECKED, "unchecked", NO_VERDICT(SEVERITY_WARN),
    "A GPU's host link, memory or peers could not be judged; or a check that --require names, or that an "
    "expectation needs, could not be made.",
    "Run busmeter check on the machine itself, with its GPUs free. Where no rate is known for a GPU, give one with --min.")
ROW(FINDING_PCIE_REDUCED, "pcie-reduced", WARNS,
    "A link is below what the card could use, in a way that may be its owner's design: shared lanes, a riser, a "
    "laptop's power saving, or a slot with a quarter of the lanes. The expected rates allow for it.",
    "If it is not meant, reseat the card and its riser, and check the slot's settings in the firmware.",
    .about = ABOUT_PCIE_LINK)
ROW(FINDING_PCIE_UPSTREAM, "pcie-upstream", WARNS,
    "A bridge above the GPU has, by design, a slower link than the GPU. The expected rates allow for it.",
    "For the card's full rate, move it to a slot that leads straight to the CPU.",
    .about = ABOUT_PCIE_LINK)
ROW(FINDING_PCIE_DOUBT, "pcie-doubt", WARNS,
    "The link is below the card's maximum and the slot is hidden, as in a virtual machine, so it may be meant to be.",
    "State the right link with --expect-link, and it will pass or fail.",
    .about = ABOUT_PCIE_LINK)
ROW(FINDING_NVLINK_DOUBT, "nvlink-doubt", WARNS,
    "NVLinks are inactive where that may be meant: in a virtual machine, on a lone module, or on a model whose "
    "number of links is not known.",
    "Compare with nvidia-smi topo -m on another machine of this type.",
    .about = ABOUT_NVLINKS)
ROW(FINDING_NVLINK_MODE, "nvlink-mode", WARNS,
    "A power-saving mode leaves the NVLinks only part of their rate. The expected rates allow for it.",
    "If it is not meant, set the driver's NVLink bandwidth mode back to full.",
    .about = ABOUT_NVLINKS)
ROW(FINDING_HOST_LINK_LOW, "host-link-low", WARNS,
    "Pinned copies reach under 72% of the link's limit, where an unshared host gives 76 to 92%. With the link "
    "unknown: under 55% of the card's best link, or under 11 GB/s, which any Gen3 x16 link beats. Over "
    "NVLink-C2C: under 160 GB/s, which leaves room for a CPU that serves two GPUs. Over Thunderbolt or USB4: "
    "under 2 GB/s.",
    "A busy or shared host does this, and so does a narrower or older slot. Run busmeter check on a quiet machine.",
    .about = ABOUT_HOST_RATE)
ROW(FINDING_MEMORY_LOW, "memory-low", WARNS,
    "A copy within the GPU reaches under 62% of clock times bus width or, in another tool's output, half of the "
    "model's rate; 40% for a copy of 16 to 128 MiB. On a laptop, which may be saving power, this stands for memory-slow down to 10%. "
    "Where neither rate is known, the copy is slower than one to or from a peer, or under 40% of one with the host.",
    "Check the GPU's clocks, temperature and power limit with busmeter info.")
ROW(FINDING_PEER_LOW, "peer-low", WARNS,
    "Direct copies reach under 72% of the NVLinks that join the pair; sound ones give 81 to 91%. Or copies that are "
    "staged, pass through a CPU or take an unknown way reach under 25% of PCIe; or such direct copies lose by half "
    "to staged ones. Sound CPUs differ widely in this.",
    "Run again on a quiet machine, and check the link error counters.")
ROW(FINDING_KERNEL_LOW, "kernel-low", WARNS,
    "A kernel copies over a link at under 25% of the engine's rate. Collectives copy by kernel.",
    "Check the GPU's clocks and power limit with busmeter info; over PCIe, look at ACS and the IOMMU.")
ROW(FINDING_TOGETHER_LOW, "together-low", WARNS,
    "A host link both ways at once totals under 55% of one way alone, or one way gets under 15% of its own rate. "
    "Or GPUs on separate root ports, all at once, get under 35% of their rates alone; sound hosts give 40% or more.",
    "Run again on a quiet machine. If it stays, check that every memory channel of the host is filled and working.")
ROW(FINDING_ASYMMETRY, "asymmetry", WARNS,
    "A path alone is under 60% of its reverse; sound ones stay above 70%. Duplex figures are not compared. "
    "Or a peer copy that its destination pulls is under 30% of the same copy pushed.",
    "Run again on a quiet machine; if it stays, look at the slower way's source.")
ROW(FINDING_NUMA_PLACEMENT, "numa-placement", WARNS,
    "Host memory is on another NUMA node than intended, or than the GPU's, so a low figure is not held against the link.",
    "Check that node's free memory, and this job's cpuset and memory policy.")
ROW(FINDING_BAR1, "bar1", WARNS,
    "A GPU's BAR1 window is smaller than that of a like GPU, which can break peer access over PCIe.",
    "Enable Above 4G Decoding and Resizable BAR in the firmware, and compare the cards' own firmware.")
ROW(FINDING_ERRORS_RISING, "errors-rising", WARNS,
    "During the run the GPU counted 100 corrected ECC errors or NVLink CRC errors, an NVLink replay, or 20 PCIe "
    "replays; the bars rise with the length of a run. A few are normal, and old ones do not count.",
    "For a link, reseat the card, its riser and its bridges. For ECC, watch the GPU's remapped rows.",
    .about = ABOUT_HARDWARE)
ROW(FINDING_BURN_LOW, "burn-low", WARNS,
    "As burn-slow, for a desktop's or a laptop's GPU, whose cooling may not be made for full load.",
    "Improve the case's airflow, or accept the lower rate.")
ROW(FINDING_MEMORY_UNEVEN, "memory-uneven", WARNS,
    "A region of the GPU's memory ran at under 60% of the rest in each of three passes. Sound regions differ by a "
    "few percent.",
    "Run again with nothing else on the GPU. If it stays, watch its corrected ECC errors, which slow memory.",
    .about = ABOUT_HARDWARE)
ROW(FINDING_ECC_DEFERRED, "ecc-deferred", WARNS,
    "An AMD GPU has found memory errors that it cannot correct, in data that nothing has used yet.",
    "Reset the GPU when it is free, and watch its bad pages.", .about = ABOUT_HARDWARE)
ROW(FINDING_XID_WARNING, "xid-warning", WARNS,
    "The kernel has logged an Xid or SXid that may be the GPU's fault, or whose code is unknown. Or a grave one, "
    "where the GPU is another job's, or has since recovered: its driver asks for nothing, and its copies pass or, "
    "in a passive check, an hour has gone by.",
    "busmeter explain xid N says what to do.")
ROW(FINDING_FABRIC_WAITING, "fabric-waiting", WARNS,
    "The GPU is still joining the fabric of NVLink switches, or has no partition or manager there.",
    "Wait for Fabric Manager, and run again. Where guests share the switches, activate the GPU's partition.",
    .about = ABOUT_NVLINKS)
ROW(FINDING_PCIE_ERRORS, "pcie-errors", WARNS,
    "A link between the GPU and its root port had uncorrected errors before the run, or corrected them during it "
    "faster than a sound link does.",
    "Reseat the card, its riser and its cables, at the next chance.", .about = ABOUT_HARDWARE)
ROW(FINDING_THROTTLED, "throttled", WARNS,
    "The GPU or its memory is hot enough for software to slow it; or its hardware slowed it, for a moment or in a "
    "desktop or laptop. The flag for heat on a GPU under 70 C at its full clock is no fault.",
    "Check the cooling and the power supply.")
ROW(FINDING_POWER_LIMIT, "power-limit", WARNS,
    "The GPU's power limit is under 95% of a like GPU's, so a job that spans them waits for it.",
    "Give them all one limit (nvidia-smi -pl). If it is not set by hand, check the card's power cables.")
ROW(FINDING_COLLECTIVE_LOW, "collective-low", WARNS,
    "As collective-slow, under 65% of the NVLinks; or under 10% of a PCIe card's link. Between hosts: under half of "
    "what their NICs carry or, with those unknown, under 10 GB/s, which one RDMA port of 100 Gb/s beats.",
    "Run busmeter check for the links and NICs; on a cluster, busmeter collectives --find-slow names the slow nodes.")
ROW(FINDING_GPUS_UNEVEN, "gpus-uneven", WARNS,
    "A node has fewer GPUs in a job of collectives than another, or GPUs that its tasks see took no part.",
    "Run busmeter check on it if a GPU may be lost. Start one task for each node, or one for each GPU.")
ROW(FINDING_COLLECTIVE_UNJUDGED, "collective-unjudged", WARNS,
    "The collectives ran and their data was right, but their rate could not be held against any link.",
    "Judge the figure yourself, or compare it with like machines' by busmeter compare.")
ROW(FINDING_NCCL_SOCKETS, "nccl-sockets", WARNS,
    "NCCL sends data between hosts over TCP sockets, which carry a fraction of what RDMA does.",
    "If the hosts have RDMA NICs, see that ibstat lists them where the job runs, and that NCCL_IB_DISABLE is not set.")
ROW(FINDING_RDMA_LOW, "rdma-low", WARNS,
    "RDMA transfers of 64 KiB or more reach under 70% of their port's rate or of a like run, where sound ones give "
    "over 90%. With the rate unknown: under 8 Gb/s, which any RDMA port beats.",
    "Check the NIC's PCIe link (lspci -vv), the far end's rate, and that the test runs on the NIC's NUMA node.")
ROW(FINDING_RUNS_DIFFER, "runs-differ", WARNS,
    "An output holds several runs of one path, and the worst is under 60% of the best, which is what is judged.",
    "Unless something was changed between the runs, look for other work, a link that trains anew, or throttling.")
ROW(FINDING_NVLINK_HISTORY, "nvlink-history", WARNS,
    "An output shows that a GPU's NVLinks have had a recovery, 10 replays or 100 bad packets. It cannot show whether "
    "they are still rising.",
    "Run busmeter check on the machine, which reads the counters before and after a load.",
    .about = ABOUT_NVLINKS | ABOUT_HARDWARE)
ROW(FINDING_DIAGNOSTIC_WARNING, "diagnostic-warning", WARNS,
    "DCGM warned, or one of its tests failed for a setting of the software or a busy GPU.",
    "Follow DCGM's message.")
ROW(FINDING_LOG_WARNING, "log-warning", WARNS,
    "A saved log has a line that tells of trouble with a GPU or its driver, and that is no Xid.",
    "Read the lines around it, and run busmeter check on the machine to see whether the trouble lasts.")
ROW(FINDING_GPU_UNLISTED, "gpu-unlisted", WARNS,
    "lspci shows an NVIDIA GPU that a whole listing of nvidia-smi lacks.",
    "Unless it belongs to a virtual machine or another container, look in the kernel log for why the driver lacks it.")
ROW(FINDING_INFOROM, "inforom", WARNS,
    "The driver cannot read the GPU's infoROM, which keeps its records of errors and repairs.",
    "Power-cycle the machine. If it stays, ask the vendor to replace the GPU.",
    .about = ABOUT_HARDWARE)
ROW(FINDING_SENSOR_ERROR, "sensor-error", WARNS,
    "nvidia-smi shows an error in place of one or two readings, most often the fan's or the power's. With three or "
    "more the GPU counts as lost.",
    "See that the card's fan turns and that it is not too hot. Reset it, and look in the kernel log.",
    .about = ABOUT_HARDWARE)
ROW(FINDING_NIC_DOWN, "nic-down", WARNS,
    "A NIC beside a GPU has fewer active ports than at least half of its like NICs.",
    "Check its cable and its switch port. If it is meant to be unused, add --ignore nic-down:NAME.")
ROW(FINDING_NIC_SLOW, "nic-slow", WARNS,
    "An active port beside a GPU has a lower rate than a like port, or its PCIe link trained below what both ends "
    "support.",
    "For the rate, check its cable and its switch port. For PCIe, reseat the card.")
ROW(FINDING_NIC_ERRORS, "nic-errors", WARNS,
    "A port that serves GPUs counted errors during the run, or has filled its count of symbol errors.",
    "Clean or replace its cable and transceivers, and then clear its counters.")
ROW(FINDING_DRIVER_DECLINED, "driver-declined", WARNS,
    "The driver would not do some paths, most often because it cannot compile the kernels. The rest were measured.",
    "See that the driver's PTX compiler (libnvidia-ptxjitcompiler) is installed and that the GPU is Maxwell or later.")
ROW(FINDING_VULKAN_BROKEN, "vulkan-broken", WARNS,
    "Vulkan would not start in a check that CUDA could serve.",
    "This matters only for graphics, or for GPUs of other vendors. See whether vulkaninfo works.")
ROW(FINDING_NVML_BROKEN, "nvml-broken", WARNS,
    "NVML is installed but failed or hung.", "Link facts and limits may be missing. See whether nvidia-smi works.")
ROW(FINDING_NO_GPU, "no-gpu", NO_VERDICT(SEVERITY_NOTE),
    "No GPU was found. A software device is not one.",
    "If the machine has one, install its driver or give the container access to it.")
ROW(FINDING_XID_NOTE, "xid-note", NOTES,
    "The kernel has logged an Xid that a job causes, or an Xid or SXid that needs nothing done.",
    "Nothing is wrong with the node.")
ROW(FINDING_OLD_ERRORS, "old-errors", NOTES,
    "A PCIe link or a NIC has corrected 100 errors or more in the past, and none during the run.",
    "Nothing need be done unless the count keeps rising.")
ROW(FINDING_POWER_CAPPED, "power-capped", NOTES,
    "Like GPUs all have a power limit below their default.", "Nothing is wrong if that is meant.")
ROW(FINDING_LOG_PARTIAL, "log-partial", NOTES,
    "The kernel has overwritten the start of its log, so errors from then cannot be seen.",
    "The system's journal may still have them: journalctl -k.")
ROW(FINDING_HOST_BUSY, "host-busy", NOTES,
    "Copies with the host are under 72% of the link's limit, but the other direction or a copy that stays in the "
    "CPU's cache reaches that. So the link is sound, and the host's memory is busy or slow.",
    "Nothing is wrong with the GPU or its link. To hold the host to a rate, give it with --min.")
ROW(FINDING_PCIE_SLOT, "pcie-slot", NOTES,
    "The slot is narrower or older than the card. The expected rates allow for it.",
    "Nothing is wrong; a better slot would be faster.")
ROW(FINDING_CONFIDENTIAL, "confidential", NOTES,
    "In confidential-computing mode the CPU's encryption sets the rate over PCIe, so that rate is compared among "
    "like GPUs only. No kernel touches host memory.",
    "Nothing is wrong. To hold these paths to a rate, give it with --min.")
ROW(FINDING_KERNEL_SLOW, "kernel-slow", NOTES,
    "A kernel copies at under 70% of the engine's rate. Links are judged by the engine.",
    "Nothing is wrong with the link; programs should use the copy engine on this path.")
ROW(FINDING_NO_PEER_ACCESS, "no-peer-access", NOTES,
    "Some GPUs cannot reach each other's memory, so their figures are those of copies staged through the host.",
    "That is normal for consumer cards, and for many virtual machines.")
ROW(FINDING_DIP, "dip", NOTES,
    "A few samples were under 60% of their path's median, which is what is judged.",
    "Something else used the machine for a moment.")
ROW(FINDING_CACHE_SIZED, "cache-sized", NOTES,
    "A copy within the GPU touched at most four times its cache, so it is not the memory's rate. Only one "
    "that is far too slow is held against the GPU.",
    "Run busmeter check on the machine for the memory's rate.")
ROW(FINDING_NUMA_UNKNOWN, "numa-unknown", NOTES,
    "The system would not say where the host memory landed.",
    "Host figures may be those of another node. In a container, allow mbind and move_pages (--cap-add SYS_NICE).")
ROW(FINDING_SENSORS_UNREAD, "sensors-unread", NOTES, "Reading the board's sensors, or the NICs and GPUs in sysfs, hung or failed.",
    "Try a longer --timeout.")
ROW(FINDING_NCCL_PATH, "nccl-path", NOTES,
    "NCCL's log shows a setting or a choice that costs bandwidth.",
    "Nothing is wrong if that is meant.")
ROW(FINDING_ACS, "acs", NOTES,
    "A PCIe switch above a GPU sends its peer traffic up to the CPU. Virtual machines need that; elsewhere it can halve "
    "copies between GPUs, or between a GPU and a NIC.",
    "If such copies are slow on bare metal, turn ACS off in the firmware.")
ROW(FINDING_NOT_READ, "not-read", NOTES,
    "One of several files holds nothing that busmeter can read.",
    "busmeter check --help lists the tools whose output it reads.")
ROW(FINDING_NOT_SHOWN, "not-shown", NOTES,
    "Other tools' outputs show only part of a machine. The finding says what is missing, and names the one command "
    "whose output would add most.",
    "Add that command's output, or run busmeter check on the machine.")
ROW(FINDING_UNVERIFIED, "unverified", NOTES,
    "The figures come from another tool, or from a run with --no-verify.",
    "Run busmeter check on the machine to check the data and read the links.")

/* Those of a comparison, from the gravest down. */
ROW(FINDING_PATH_BROKEN, "path-broken", FAILS(EXIT_FAULT),
    "A path that had a figure in the old run is corrupt, hung or failed in the new one.",
    "Run busmeter check on the new run's file for the cause, and look at what changed in the machine.")
ROW(FINDING_GPU_MISSING, "gpu-missing", FAILS(EXIT_FAULT),
    "A GPU of the old run is not in the new one, or a node has fewer GPUs than its group.",
    "Look in the kernel log for a GPU that fell off the bus, and see that CUDA_VISIBLE_DEVICES or the scheduler "
    "did not hide it from the run.")
ROW(FINDING_NODE_FAILED, "node-failed", FAILS(EXIT_FAULT),
    "A node of a fleet has the verdict fail in its own report.",
    "Run busmeter report on that node's file for all its findings and their next steps.")
ROW(FINDING_REGRESSION, "regression", FAILS(EXIT_FAULT),
    "A figure got worse by more than --tolerance, and the two runs' intervals do not meet. By default that is 5% "
    "for GPU memory, which repeats to 0.2%; 10% between GPUs; 30% for host links and host memory, which drift by "
    "25% on a shared host; and twice the time for storage, the network and wake-ups.",
    "Look at what changed in the machine, and run again when it is quiet to rule out a neighbour.")
ROW(FINDING_OUTLIER, "outlier", FAILS(EXIT_FAULT),
    "A figure is worse than the median of like nodes by more than --tolerance and more than their scatter "
    "explains. By default that is 10% for GPUs and their links, since sound nodes differ by a few percent.",
    "Run busmeter check on that node when it is quiet; if it stays, swap the GPU to tell card from slot.")
ROW(FINDING_NODE_MISSING, "node-missing", INCONCLUSIVE,
    "A node that --nodes lists has no report, so nothing is known of it.",
    "See whether it is up and has busmeter, and run it there again.")
ROW(FINDING_UNREADABLE, "unreadable", INCONCLUSIVE,
    "A file of a fleet could not be read, so nothing is known of its node. The others were compared.",
    "Run that node again, or move the file away if it is no report.")
ROW(FINDING_RUN_INCONCLUSIVE, "run-inconclusive", INCONCLUSIVE,
    "A node of a fleet, or the new run, was inconclusive, or lost figures to a busy GPU or a want of time or room.",
    "Run it again with its GPUs free.")
ROW(FINDING_NOTHING_COMPARED, "nothing-compared", INCONCLUSIVE,
    "No path has a figure in two like runs, which is never a pass.",
    "Compare reports of one command, made with the same options.")
ROW(FINDING_STALE, "stale", WARNS,
    "A report is over a day older than the fleet's newest, or older than --max-age. Its node counts as unknown.",
    "Run it on that node again.")
ROW(FINDING_DRIFT, "drift", WARNS,
    "A node's driver, kernel or firmware, or a GPU's VBIOS, ECC mode, power limit or IOMMU mode, or a NIC's firmware, "
    "is not the commonest in its group. What a report does not hold is not compared.",
    "Bring it into line with its group, unless the difference is meant.")
ROW(FINDING_RUNS_HOT, "runs-hot", WARNS,
    "A GPU is 14 C or more above the median of the GPUs in its place on like nodes under a like load. Racks differ "
    "by up to 10.",
    "Check its fans, heat sink and airflow.")
ROW(FINDING_BURN_LAGS, "burn-lags", WARNS,
    "In a burn a GPU's arithmetic is under 85% of like GPUs'. Sound cards differ by up to 10% at their power limit.",
    "Check its cooling and its power limit; it will hold back a job's other GPUs.")
ROW(FINDING_ERRORS_CLIMB, "errors-climb", WARNS,
    "A GPU has over ten times the corrected errors of like GPUs, and at least: during its run, 1 in memory or 5 on "
    "a link; in all, 100 in memory, 1000 on a link, or 8 repairs.",
    "Burn it with busmeter check --burn 10min; if the count keeps rising, reseat or replace it.")
ROW(FINDING_OWN_VERDICT, "own-verdict", WARNS,
    "The new run's own verdict is fail, or inconclusive as the old one's was. A comparison's verdict is only "
    "about what changed.",
    "Run busmeter report on the new run's file for all its findings and their next steps.")
ROW(FINDING_PATH_SKIPPED, "path-skipped", WARNS,
    "A path that had a figure in the old run is one that the machine or its driver now declines.",
    "Look at the changes in the drivers, and at the reason in the new report.")
ROW(FINDING_WIDE_SCATTER, "wide-scatter", WARNS,
    "A figure is over 15% worse than its group's median, but the group, or its own samples, scatter so widely "
    "that chance may explain it.",
    "Run the nodes again when they are quiet. Shared hosts do this.")
ROW(FINDING_UNCOMPARED, "uncompared", WARNS,
    "A node has no like node in the fleet, or no path in common with one, so only its own verdict speaks for it.",
    "Add reports of machines with the same GPU and CPU, made with the same command and options.")
ROW(FINDING_HOST_REPEATED, "host-repeated", WARNS,
    "Several reports of one command have one host name. Each counts as a node, so an old failure still fails.",
    "Remove the reports that are out of date, or give each container its host's name.")
ROW(FINDING_IMPROVEMENT, "improvement", NOTES,
    "A figure got better by as much as would make a regression the other way round.",
    "Keep the new run as the one to compare with.")
ROW(FINDING_UNMATCHED, "unmatched", NOTES,
    "Some paths are in only one of the two runs, or at sizes that cannot be compared.",
    "To compare them all, give both runs the same command and options.")
/* clang-format on */
