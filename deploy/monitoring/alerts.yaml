apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kudo-controller
  namespace: kudo-system
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  groups:
    # Each takes the Instance's namespace as `namespace`, by which alerts are routed. They drop `pod`
    # and `reason`, so that neither a new leader nor a new reason restarts the clock. The range of
    # three minutes bridges the time in which no leader reports.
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
          expr: |
            max by (instance_namespace, instance_name) (
              kudo_instance_not_ready{state="reconciling", reason!="Suspended"}
            )
            unless on (instance_namespace, instance_name)
            kudo_run_start_timestamp_seconds{
              state="awaiting_approval", cause=~"Install|Update|Upgrade|Deletion"
            }
          for: 1h
          labels:
            severity: warning
            namespace: "{{ $labels.instance_namespace }}"
          annotations:
            summary: An Instance has been reconciling for an hour.
            description: >-
              See what it waits for with `kubectl get instance -o wide
              -n {{ $labels.instance_namespace }} {{ $labels.instance_name }}`.
        - alert: KudoPlanFailed
          expr: |
            max by (instance_namespace, instance_name, plan) (
              max_over_time(kudo_plan_failure_timestamp_seconds[3m])
            )
          labels:
            severity: warning
            namespace: "{{ $labels.instance_namespace }}"
          annotations:
            summary: A scheduled, requested or triggered plan has failed.
            description: >-
              Plan {{ $labels.plan }} of
              {{ $labels.instance_namespace }}/{{ $labels.instance_name }} failed, and has not
              completed since. See why with `kudo plan history -n {{ $labels.instance_namespace }}
              --instance {{ $labels.instance_name }}`.
        # It counts with `for`, not from the run's start, so that a wait for approval is left out.
        - alert: KudoRunHanging
          expr: |
            max by (instance_namespace, instance_name, plan) (
              max_over_time(kudo_run_start_timestamp_seconds{
                state="running", cause!~"Install|Update|Upgrade|Deletion"
              }[3m])
            )
          for: 1h
          labels:
            severity: warning
            namespace: "{{ $labels.instance_namespace }}"
          annotations:
            summary: A run has gone on for over an hour.
            description: >-
              Plan {{ $labels.plan }} of
              {{ $labels.instance_namespace }}/{{ $labels.instance_name }} has not ended. See what
              it waits for with `kudo plan status -n {{ $labels.instance_namespace }} --instance
              {{ $labels.instance_name }}`.
        - alert: KudoScheduleOverdue
          expr: |
            max by (instance_namespace, instance_name, schedule, plan) (
              max_over_time(kudo_schedule_overdue[3m])
            )
          for: 15m
          labels:
            severity: warning
            namespace: "{{ $labels.instance_namespace }}"
          annotations:
            summary: A schedule has not succeeded for a whole period.
            description: >-
              Schedule {{ $labels.schedule }} of
              {{ $labels.instance_namespace }}/{{ $labels.instance_name }} has been due twice since
              its last success. See `kudo plan status -n {{ $labels.instance_namespace }} --instance
              {{ $labels.instance_name }}`.
        - alert: KudoScheduleBlocked
          expr: |
            max by (instance_namespace, instance_name, schedule) (
              max_over_time(kudo_schedule_blocked[3m])
            )
          for: 15m
          labels:
            severity: warning
            namespace: "{{ $labels.instance_namespace }}"
          annotations:
            summary: A schedule cannot fire.
            description: >-
              Schedule {{ $labels.schedule }} of
              {{ $labels.instance_namespace }}/{{ $labels.instance_name }} cannot fire. See why with
              `kudo plan status -n {{ $labels.instance_namespace }} --instance
              {{ $labels.instance_name }}`.
        - alert: KudoCheckFailed
          expr: |
            max by (instance_namespace, instance_name, check) (
              max_over_time(kudo_check_failed[3m])
            )
          for: 5m
          labels:
            severity: warning
            namespace: "{{ $labels.instance_namespace }}"
          annotations:
            summary: The application fails one of its package's checks.
            description: >-
              Check {{ $labels.check }} of
              {{ $labels.instance_namespace }}/{{ $labels.instance_name }} fails. See its message
              with `kubectl describe instance -n {{ $labels.instance_namespace }}
              {{ $labels.instance_name }}`.
        - alert: KudoTriggerBlocked
          expr: |
            max by (instance_namespace, instance_name, trigger) (
              max_over_time(kudo_trigger_blocked[3m])
            )
          for: 5m
          labels:
            severity: warning
            namespace: "{{ $labels.instance_namespace }}"
          annotations:
            summary: A trigger has reached its limit, or cannot fire.
            description: >-
              Trigger {{ $labels.trigger }} of
              {{ $labels.instance_namespace }}/{{ $labels.instance_name }} no longer runs its plan.
              See why with `kubectl describe instance -n {{ $labels.instance_namespace }}
              {{ $labels.instance_name }}`.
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
