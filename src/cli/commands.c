#include "cli/commands.h"

#include "cluster/world.h"

const Command command_table[] = {
    {"bandwidth", "[OPTION]...", "measure how fast data moves between the host and each GPU, and among GPUs",
     "  busmeter                                  every path, through every API\n"
     "  busmeter --api cuda --from host --to 0    one path\n"
     "  busmeter --size 40MB                      how long each copy of that takes\n"
     "  busmeter --size 4KiB..1GiB --device 0     how the rate grows with size\n"
     "  busmeter --traffic duplex,all             copies that run together\n"
     "  busmeter --output 'results/%h.json'       also save the report\n",
     .bit = FOR_BANDWIDTH, .run_command = RUN_BANDWIDTH, .run = run_on_machine},
    {"check", "[FILE... | DIR] [OPTION]...",
     "say whether this machine, or the one behind saved outputs, is healthy, and if not, why",
     "  busmeter check                          this machine\n"
     "  busmeter check --passive                readings only, beside running jobs\n"
     "  busmeter check --burn 10min             and then full load, to accept a card\n"
     "  busmeter check --expect-gpus 8          and fail if a GPU is missing\n"
     "  busmeter check --min host-to-gpu=48     and hold it to a floor\n"
     "  busmeter check nvbandwidth.log          a saved report or another tool's log\n"
     "  busmeter check smi.txt dmesg.txt        several outputs of one machine\n"
     "  nvidia-smi -q | busmeter check -        from standard input\n"
     "\n"
     "It reads nvidia-smi, kernel logs, lspci -vv, nccl-tests, ibstat, ibstatus,\n"
     "ib_write_bw, dcgmi diag, rocm-bandwidth-test, nvbandwidth, bandwidthTest,\n"
     "p2pBandwidthLatencyTest, deviceQuery, and its own reports in JSON.\n",
     .bit = FOR_CHECK, .run_command = RUN_CHECK, .run = run_check},
    {"collectives", "[OPTION]...",
     "measure and judge NCCL's collectives, on this node or under srun, mpirun or torchrun",
     "  busmeter collectives                         all-reduce over this node's GPUs\n"
     "  busmeter collectives --collective all-gather,all-to-all --size 1M..4G\n"
     "  srun -N 16 -c 32 --gpus-per-node 8 busmeter collectives --find-slow\n"
     "  mpirun --bind-to none busmeter collectives --rendezvous n1:7338\n",
     .bit = FOR_COLLECTIVES, .run_command = RUN_COLLECTIVES, .timeout = COLLECTIVE_TIMEOUT_SECONDS,
     .run = run_collectives},
    {"latency", "[OPTION]...",
     "measure the latency ladder, from the L1 cache to storage, the network and the GPU",
     "  busmeter latency                         the whole ladder\n"
     "  busmeter latency --only l1,l2,memory     some rows, and a group\n"
     "  busmeter latency --dir /scratch          the storage there\n"
     "  busmeter latency --server node2:7337     the network to busmeter serve\n"
     "  busmeter latency --only curve,gpu-curve  latency against working set\n",
     .bit = FOR_LATENCY, .run_command = RUN_LATENCY, .run = run_on_machine},
    {"serve", "[OPTION]...", "echo for busmeter latency --server on another host, until interrupted",
     "  busmeter serve                          for this host only, on port 7337\n"
     "  busmeter serve --listen 0.0.0.0:7337    for any host that can reach it\n"
     "  busmeter serve --listen 0               on a free port, which it prints\n",
     .bit = FOR_SERVE, .run = run_serve},
    {"sum", "[OPTION]...",
     "time a vector sum on the CPU and the GPU, and find when the GPU is worth the trip",
     "  busmeter sum                              every method, 1e3 to 1e9 floats\n"
     "  busmeter sum --size 40MB                  is it worth moving that to the GPU?\n"
     "  busmeter sum --type i32 --elements 1e8    one length of integers\n"
     "  busmeter sum --experiment launch          a heat map of launch shapes\n"
     "  busmeter sum --experiment crossover       where the GPU wins, in finer steps\n",
     .bit = FOR_SUM, .run_command = RUN_SUM, .run = run_on_machine},
    {"report", "FILE... [OPTION]...", "show a saved run, or another tool's output, in any format",
     "  busmeter report node17.json                     as text\n"
     "  busmeter report node17.json --output run.html   as a page\n"
     "  busmeter report node17.json --output run.svg    its main chart, for a paper\n"
     "  busmeter report old.log --format markdown       for a ticket\n",
     .bit = FOR_REPORT, .run = run_report},
    {"compare", "OLD NEW | DIR | FILE... [OPTION]...",
     "show what changed between two saved runs, or which nodes of a fleet stand out",
     "  busmeter compare before.json after.json     what changed beyond the noise\n"
     "  busmeter compare results/                   outliers among like machines\n"
     "  busmeter compare results/ --nodes @hosts    and those that never reported\n"
     "  busmeter compare results/ --tolerance 5     with a stricter bar\n",
     .bit = FOR_COMPARE, .run = run_compare},
    {"explain", "[cuda|xid|sxid|nccl|superbench] [CODE]",
     "say what a verdict, an exit code, a finding, an Xid or another program's error means",
     "  busmeter explain pcie-width    a finding\n"
     "  busmeter explain 802           a CUDA error\n"
     "  busmeter explain xid 79        an error in the kernel's log\n"
     "  busmeter explain nccl 6        a result of NCCL\n"
     "  busmeter explain 33            each meaning of a number\n"
     "  busmeter explain               all of them\n",
     .run_raw = run_explain},
    {"info", "[OPTION]...", "describe the GPUs, their links and the host, without measuring",
     "  busmeter info                  everything\n"
     "  busmeter info --device gpu2    one GPU in detail\n"
     "  busmeter info --format json    the same for a script\n",
     .bit = FOR_INFO, .run_command = RUN_INFO, .run = run_on_machine},
    {"as", "TOOL [ARGUMENT]... | --install DIRECTORY",
     "stand in for bandwidthTest, deviceQuery, nvbandwidth, p2pBandwidthLatencyTest, "
     "gpu_bandwidth_bonanza, or all_reduce_perf and its siblings, with that tool's options and output",
     "  busmeter as nvbandwidth -t 0 1     run one of them\n"
     "  busmeter as bandwidthTest --help   its options\n"
     "  busmeter as --install ~/bin        make a link for each, to call by name\n",
     .run_raw = run_as},
};

const size_t command_count = COUNT_OF(command_table);
