# SPDX-License-Identifier: GPL-2.0-or-later
# Recording and alert rules. docs/guides/fleet.md explains the labels that each target of the job "kwatt" needs.
groups:
  - name: kwatt
    rules:
      - record: node:kwatt_power:watts
        expr: max by (cluster, rack, node, host) (node_hwmon_power_watt{job="kwatt", chip="platform_kwatt", sensor="power1"})

      # A VM's power is part of its host's, so it counts only if its host is no target.
      - record: node:kwatt_counted
        expr: |
          group by (cluster, rack, node, host) (up{job="kwatt"})
            unless on (host) label_replace(up{job="kwatt"}, "host", "$1", "node", "(.*)")
      - record: node:kwatt_missing
        expr: group by (cluster, rack, node, host) (up{job="kwatt"}) unless node:kwatt_power:watts
      - record: node:kwatt_counted_power:watts
        expr: node:kwatt_power:watts and node:kwatt_counted
      - record: node:kwatt_error:watts
        expr: |
          node:kwatt_counted_power:watts * on (node) group_left ()
            max by (node) (kwatt_model_error_ratio{job="kwatt"} or kwatt_model_band_ratio{job="kwatt"})

      # A total is absent while one of its nodes is missing. The partial sum is what the others draw.
      - record: cluster:kwatt_partial_power:watts
        expr: sum by (cluster) (node:kwatt_counted_power:watts)
      - record: cluster:kwatt_power:watts
        expr: cluster:kwatt_partial_power:watts unless on (cluster) (node:kwatt_missing and node:kwatt_counted)
      - record: rack:kwatt_power:watts
        expr: |
          sum by (cluster, rack) (node:kwatt_counted_power:watts)
            unless on (cluster, rack) (node:kwatt_missing and node:kwatt_counted)

      # Nodes that share a model err the same way, so errors add up. It takes every node's.
      - record: cluster:kwatt_error:watts
        expr: sum by (cluster) (node:kwatt_error:watts) unless on (cluster) (node:kwatt_counted unless node:kwatt_error:watts)
      - record: rack:kwatt_error:watts
        expr: |
          sum by (cluster, rack) (node:kwatt_error:watts)
            unless on (cluster, rack) (node:kwatt_counted unless node:kwatt_error:watts)

      # Carbon and cost exist for the clusters for which you record kwatt_grid_grams_per_kwh or kwatt_price_per_kwh.
      - record: cluster:kwatt_energy:kwh_per_hour
        expr: cluster:kwatt_power:watts / 1000
      - record: cluster:kwatt_co2e:grams_per_hour
        expr: cluster:kwatt_energy:kwh_per_hour * on (cluster) group_left () kwatt_grid_grams_per_kwh
      - record: cluster:kwatt_cost:per_hour
        expr: cluster:kwatt_energy:kwh_per_hour * on (cluster) group_left () kwatt_price_per_kwh

      - alert: KwattNodeMissing
        expr: node:kwatt_missing
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} reports no power, so its rack and cluster have no total"
      - alert: KwattNodeStale
        expr: |
          changes(node_hwmon_energy_joule_total{job="kwatt", chip="platform_kwatt", sensor="energy1"}[5m]) == 0
            or time() - node_textfile_mtime_seconds{job="kwatt", file=~"(.*/)?kwatt.prom"} > 300
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The readings or metrics of {{ $labels.node }} have not changed for five minutes"
      - alert: KwattNodeUncalibrated
        expr: kwatt_model_calibrated{job="kwatt"} == 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.node }} runs an uncalibrated model, so its watts are a guess"
      - alert: KwattVerifyFailed
        expr: kwatt_verify_passed{job="kwatt"} == 0
        labels: {severity: warning}
        annotations:
          summary: "The model of {{ $labels.node }} failed its last check beside a meter"
      - alert: KwattDrifting
        expr: kwatt_live_error_ratio{job="kwatt"} > 0.1 and time() - kwatt_meter_seen_time_seconds{job="kwatt"} < 300
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The model of {{ $labels.node }} has been over 10% from its meter for an hour"
      - alert: KwattOutOfRange
        expr: kwatt_out_of_range_ratio{job="kwatt"} > 0.25
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.node }} is often outside what its model was trained on"
      - alert: KwattCapNotHeld
        expr: rate(kwatt_cap_over_seconds_total{job="kwatt"}[5m]) > 0.1 or kwatt_cap_state{job="kwatt", state="blind"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is over its cap, or holds it with no estimate"
