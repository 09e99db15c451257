# Prometheus rules for the file that `busmeter check` writes for node_exporter's textfile collector.
groups:
  - name: busmeter
    rules:
      - alert: BusmeterFault
        expr: busmeter_finding{severity="fail"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails: {{ $labels.code }}{{ with or $labels.device $labels.nic }} on {{ . }}{{ end }}"
          description: Keep jobs off it. `busmeter explain {{ $labels.code }}` gives the next step.

      - alert: BusmeterWarning
        expr: busmeter_finding{severity="warn"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} warns: {{ $labels.code }}{{ with or $labels.device $labels.nic }} on {{ . }}{{ end }}"
          description: "`busmeter explain {{ $labels.code }}` gives the next step."

      - alert: BusmeterInconclusive
        expr: busmeter_verdict{command="check", verdict="inconclusive"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not be judged for an hour"
          description: Run `busmeter check --passive` there to see what it lacks.

      # node_exporter serves an old file for ever. busmeter.timer writes a new one every five minutes.
      - alert: BusmeterStale
        expr: time() - busmeter_run_start_time_seconds{command="check"} > 20 * 60
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} was last checked {{ $value | humanizeDuration }} ago"
          description: Its gauges are that old. See `systemctl status busmeter.service busmeter.timer`.

      # An exporter that is down is left to the alert that you have for that.
      - alert: BusmeterMissing
        expr: |
          max by (job, instance) (max_over_time(busmeter_run_start_time_seconds{command="check"}[1d]))
          unless on (job, instance) busmeter_run_start_time_seconds{command="check"}
          and on (job, instance) up == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} no longer serves busmeter's gauges"
          description: The file is gone, or node_exporter cannot read it.

      # The rest need history, which one run of busmeter lacks.
      - alert: BusmeterGpuGone
        expr: |
          count by (job, instance) (busmeter_gpu_info{command="check"})
          < max_over_time((count by (job, instance) (busmeter_gpu_info{command="check"}))[1d:5m])
          or
          max by (job, instance) (max_over_time(busmeter_gpu_info{command="check"}[1d])) * 0
          and on (job, instance) busmeter_run_info{command="check"}
          unless on (job, instance) busmeter_gpu_info{command="check"}
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has fewer GPUs than it had in the last day: {{ $value }}"
          description: Look for Xid 79 in the kernel's log.

      # These counts start again when the driver loads. A fall then hides any rise for an hour.
      - alert: BusmeterCorrectedErrorsRising
        expr: delta(busmeter_gpu_ecc_corrected_errors{command="check"}[1h]) > 1000
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} corrected over 1000 memory errors in an hour"
          description: Run `busmeter check` when it is idle, which tests all of its memory.

      - alert: BusmeterPcieReplaysRising
        expr: delta(busmeter_gpu_pcie_replays{command="check"}[1h]) > 1000
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} replayed over 1000 PCIe packets in an hour"
          description: Reseat the card and its riser.

      - alert: BusmeterNvlinkRecovered
        expr: delta(busmeter_gpu_nvlink_recoveries{command="check"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} had to recover an NVLink in the last hour"
          description: Run `busmeter check` when it is idle, which loads every pair.

      - alert: BusmeterNicFlapping
        expr: delta(busmeter_nic_link_failures{command="check"}[1h]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.nic }} keeps losing its link"
          description: Reseat or replace its cable.
