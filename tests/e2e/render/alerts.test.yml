# For `promtool test rules`. The node `sound` comes close to each alert, and must raise none.
rule_files: [../../../packaging/monitoring/alerts.yml]
tests:
  - name: a fault alerts at once, a warning after a quarter of an hour, and a note never
    interval: 1m
    input_series:
      - {series: 'busmeter_finding{instance="n1", severity="fail", code="nic-down", nic="mlx5_1"}', values: 1x20}
      - {series: 'busmeter_finding{instance="n1", severity="warn", code="power-limit", device="gpu1"}', values: 1x20}
      - {series: 'busmeter_finding{instance="sound", severity="note", code="host-busy"}', values: 1x20}
    alert_rule_test:
      - eval_time: 0m
        alertname: BusmeterFault
        exp_alerts:
          - exp_labels: {instance: n1, severity: critical, code: nic-down, nic: mlx5_1}
            exp_annotations:
              summary: "n1 fails: nic-down on mlx5_1"
              description: Keep jobs off it. `busmeter explain nic-down` gives the next step.
      - {eval_time: 14m, alertname: BusmeterWarning}
      - eval_time: 15m
        alertname: BusmeterWarning
        exp_alerts:
          - exp_labels: {instance: n1, severity: warning, code: power-limit, device: gpu1}
            exp_annotations:
              summary: "n1 warns: power-limit on gpu1"
              description: "`busmeter explain power-limit` gives the next step."

  - name: an inconclusive check alerts after an hour
    interval: 1m
    input_series:
      - {series: 'busmeter_verdict{instance="n1", command="check", verdict="inconclusive"}', values: 1x70}
      - {series: 'busmeter_verdict{instance="sound", command="check", verdict="inconclusive"}', values: 1x30 0x40}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, instance) (ALERTS{alertstate="firing"})', eval_time: 59m}
      - expr: *firing
        eval_time: 60m
        exp_samples: [{labels: '{alertname="BusmeterInconclusive", instance="n1"}', value: 1}]

  - name: a file that is no longer written is stale, but not that of a command that is run by hand
    interval: 1m
    input_series:
      - {series: 'busmeter_run_start_time_seconds{instance="n1", command="check"}', values: 0x30 1860}
      - {series: 'busmeter_run_start_time_seconds{instance="sound", command="check"}', values: 0+60x31}
      - {series: 'busmeter_run_start_time_seconds{instance="sound", command="latency"}', values: 0x31}
    alert_rule_test:
      - {eval_time: 20m, alertname: BusmeterStale}
      - eval_time: 21m
        alertname: BusmeterStale
        exp_alerts:
          - exp_labels: {instance: n1, severity: warning, command: check}
            exp_annotations:
              summary: n1 was last checked 21m 0s ago
              description: Its gauges are that old. See `systemctl status busmeter.service busmeter.timer`.
      - {eval_time: 31m, alertname: BusmeterStale}

  - name: a file that is gone is missed, unless its exporter is down or never had one
    interval: 1m
    input_series:
      - {series: 'busmeter_run_start_time_seconds{instance="n1", command="check"}', values: 0+60x9 stale}
      - {series: 'busmeter_run_start_time_seconds{instance="down", command="check"}', values: 0+60x9 stale}
      - {series: 'busmeter_run_start_time_seconds{instance="sound", command="check"}', values: 0+60x30}
      - {series: 'up{instance="n1"}', values: 1x30}
      - {series: 'up{instance="down"}', values: 1x9 0x20}
      - {series: 'up{instance="sound"}', values: 1x30}
      - {series: 'up{instance="no-gpus"}', values: 1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 24m}
      - expr: *firing
        eval_time: 25m
        exp_samples: [{labels: '{alertname="BusmeterMissing", instance="n1"}', value: 1}]

  - name: one GPU or all of them vanish, which a replaced card and a lost file do not look like
    interval: 1m
    input_series:
      - {series: 'busmeter_gpu_info{instance="n1", command="check", uuid="a"}', values: 1x30}
      - {series: 'busmeter_gpu_info{instance="n1", command="check", uuid="b"}', values: 1x9 stale}
      - {series: 'busmeter_gpu_info{instance="n2", command="check", uuid="c"}', values: 1x9 stale}
      - {series: 'busmeter_run_info{instance="n2", command="check"}', values: 1x30}
      - {series: 'busmeter_gpu_info{instance="sound", command="check", uuid="old"}', values: 1x9 stale}
      - {series: 'busmeter_gpu_info{instance="sound", command="check", uuid="new"}', values: _x10 1x20}
      - {series: 'busmeter_run_info{instance="sound", command="check"}', values: 1x30}
      - {series: 'busmeter_gpu_info{instance="no-file", command="check", uuid="d"}', values: 1x9 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="BusmeterGpuGone", instance="n1"}', value: 1}
          - {labels: '{alertname="BusmeterGpuGone", instance="n2"}', value: 1}

  - name: counts alert when they climb, and not when they are high, creep or start again
    interval: 1m
    input_series:
      - {series: 'busmeter_gpu_ecc_corrected_errors{instance="n1", command="check"}', values: 0+20x60}
      - {series: 'busmeter_gpu_ecc_corrected_errors{instance="sound", command="check"}', values: 90000+15x60}
      - {series: 'busmeter_gpu_pcie_replays{instance="n1", command="check"}', values: 0+20x60}
      - {series: 'busmeter_gpu_pcie_replays{instance="sound", command="check"}', values: 90000x30 0+15x30}
      - {series: 'busmeter_gpu_nvlink_recoveries{instance="n1", command="check"}', values: 4x30 5x30}
      - {series: 'busmeter_gpu_nvlink_recoveries{instance="sound", command="check"}', values: 4x60}
      - {series: 'busmeter_nic_link_failures{instance="n1", command="check"}', values: 7x30 10x30}
      - {series: 'busmeter_nic_link_failures{instance="sound", command="check"}', values: 7x30 8x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="BusmeterCorrectedErrorsRising", instance="n1"}', value: 1}
          - {labels: '{alertname="BusmeterPcieReplaysRising", instance="n1"}', value: 1}
          - {labels: '{alertname="BusmeterNvlinkRecovered", instance="n1"}', value: 1}
          - {labels: '{alertname="BusmeterNicFlapping", instance="n1"}', value: 1}
