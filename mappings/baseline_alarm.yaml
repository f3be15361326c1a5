message_type: BASELINE_ALARM
fields: [event_id, reason, receivers, baseline_instance_id, baseline_instance_url, baseline_bizdate, baseline_id,
  baseline_name, baseline_owner, baseline_priority, baseline_allowance, baseline_num, node_instance_id,
  node_instance_url, node_id, node_name, project_id, project_name, node_owner, current_key_node_instance_id,
  current_key_node_name, current_key_node_id, current_key_node_owner, current_key_node_project_name,
  current_key_node_instance_url]
each: events
alarms:
  # The same address as in batch_process_alarm.yaml: one failed run is one alarm, whoever reports it.
  - element: {type: Task, key: $node_id, name: [$project_name.$node_name, $node_name, $node_id]}
    parameter: {id: 100, name: Run status}
    index: $node_instance_id
    index_name: $baseline_bizdate
    subject: $project_name.$node_name
    services:
      - {type: Project, key: $project_name}
      - {type: Baseline, key: $baseline_id, name: $baseline_name}
    effects:
      - {element: {type: Baseline, key: $baseline_id}, parameter: 200, index: $baseline_instance_id}
    expire_after: 7d
    runbook: Open the instance and its log. Mend the cause and rerun it; the alarm clears when the run finishes.
    reasons:
      KGB_TASK_SLOW_DOWN: {value: Running slowly, severity: warning, traits: [overrun]}
      KGB_TASK_ERROR: {value: Failed, severity: major, traits: [failure], monitor: $baseline_id}
  - element: {type: Baseline, key: $baseline_id, name: $baseline_name}
    parameter: {id: 200, name: Baseline status}
    index: $baseline_instance_id
    index_name: $baseline_bizdate
    key_point: $current_key_node_name
    services:
      - {type: Project, key: $current_key_node_project_name}
      - {type: Baseline, key: $baseline_id, name: $baseline_name}
    causes:
      - {element: {type: Task, key: $current_key_node_id}, parameter: 100, index: $current_key_node_instance_id}
    expire_after: 24h
    runbook: Start with the key task, which is what holds the baseline up. Tell the baseline's owner.
    reasons:
      KGB_EARLY_WARNING: {value: At risk, severity: minor, expire_after: 6h}
      KGB_BROKEN_LINE: {value: Broken, severity: critical}
examples:
  - metadata:
      events:
        - {reason: KGB_TASK_ERROR, node_id: n_1, node_name: orders, project_name: ods, node_instance_id: t_1}
        - {reason: KGB_BROKEN_LINE, baseline_id: 7, baseline_name: finance, baseline_instance_id: 7_1}
    gives:
      - {element: ods.orders, parameter: Run status, index: t_1, severity: major}
      - {element: finance, parameter: Baseline status, index: 7_1, severity: critical}
