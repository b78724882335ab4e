apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kudo-controller
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  groups:
    # The first three take the Instance's namespace as `namespace`, by which alerts are routed. They
    # drop `pod` and `reason`, so that neither a new leader nor a new reason restarts the clock.
    - name: kudo-instances
      rules:
        - alert: KudoInstanceStalled
          expr: max by (instance_namespace, instance_name) (kudo_instance_not_ready{state="stalled"})
          for: 5m
          labels:
            severity: warning
            namespace: "{{ $labels.instance_namespace }}"
          annotations:
            summary: An Instance cannot go on until a person acts.
            description: >-
              See why with `kubectl describe instance -n {{ $labels.instance_namespace }}
              {{ $labels.instance_name }}`.
        - alert: KudoInstanceUnhealthy
          expr: max by (instance_namespace, instance_name) (kudo_instance_not_ready{state="unhealthy"})
          for: 15m
          labels:
            severity: warning
            namespace: "{{ $labels.instance_namespace }}"
          annotations:
            summary: An object of an Instance has been unhealthy or missing for 15 minutes.
            description: >-
              See which with `kubectl get instance -o wide -n {{ $labels.instance_namespace }}
              {{ $labels.instance_name }}`.
        - alert: KudoInstanceStuck
          expr: max by (instance_namespace, instance_name) (kudo_instance_not_ready{state="reconciling"})
          for: 1h
          labels:
            severity: warning
            namespace: "{{ $labels.instance_namespace }}"
          annotations:
            summary: An Instance has been reconciling for an hour.
            description: >-
              See what it waits for with `kubectl get instance -o wide
              -n {{ $labels.instance_namespace }} {{ $labels.instance_name }}`.
        # A series is born at 1, which increase() does not count, so a new one counts in full.
        - alert: KudoPlanFailed
          expr: |
            sum by (operator, plan) (
              (
                increase(kudo_plan_runs_total{result=~"failed|timed_out"}[15m])
                and kudo_plan_runs_total{result=~"failed|timed_out"} offset 15m
              )
              or last_over_time(kudo_plan_runs_total{result=~"failed|timed_out"}[15m])
            ) > 0
          labels:
            severity: warning
          annotations:
            summary: A plan failed or timed out in the last 15 minutes.
            description: >-
              Plan {{ $labels.plan }} of operator {{ $labels.operator }} failed. Find the Instance
              with `kubectl get instances,planruns -A | grep FATAL_ERROR`.
        - alert: KudoInstancesDrifted
          expr: max(kudo_instance_conditions{condition="Drifted"}) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: Objects differ from what their Instance applied, and are not being put right.
            description: >-
              See which and why with `kubectl get instances -A -o
              'custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,WHY:.status.conditions[?(@.type=="Drifted")].message'`.
        - alert: KudoScheduleBlocked
          expr: max(kudo_instance_conditions{condition="ScheduleBlocked"}) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A schedule cannot fire.
            description: >-
              See which and why with `kubectl get instances -A -o
              'custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,WHY:.status.conditions[?(@.type=="ScheduleBlocked")].message'`.
    - name: kudo-controller
      rules:
        - alert: KudoNoLeader
          expr: absent(kudo_leader == 1)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No controller is the leader, or Prometheus cannot reach it.
            description: >-
              Applications keep running, but no plan does. Look at `kubectl get pods -n
              kudo-system`. If they are ready, check that the NetworkPolicy kudo-controller admits
              Prometheus' namespace.
        - alert: KudoShardDown
          expr: max by (shard) (kudo_shard_up) == 0
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: A shard has no leader.
            description: >-
              No plan runs for the Instances of shard {{ $labels.shard }}. Look at `kubectl get
              pods -n kudo-system`. If it is retired, move its Instances and delete its Lease.
        - alert: KudoControllerRestarting
          expr: changes(process_start_time_seconds{job=~"kudo-controller.*"}[30m]) > 2
          labels:
            severity: warning
          annotations:
            summary: A controller keeps restarting.
            description: See why with `kubectl logs -n kudo-system {{ $labels.pod }} --previous`.
        # Not 403 or 422: those are one tenant's mistakes, and show in their Instance.
        - alert: KudoApiErrors
          expr: |
            sum(rate(kudo_api_errors_total{code=~"0|401|429|5.."}[5m]))
              / sum(rate(kudo_api_requests_total[5m])) > 0.1
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: The API server fails over a tenth of the controller's requests.
            description: Plans are slowed by retries. The controller's log has the errors.
        - alert: KudoQueueBacklog
          expr: max(kudo_queue_depth) > 50
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: The controller is not keeping up.
            description: >-
              {{ $value }} Instances wait for their turn. Check its CPU and the API server's
              latency.
