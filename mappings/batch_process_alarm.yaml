message_type: BATCH_PROCESS_ALARM
fields: [event_id, reason, instance_id, instance_url, instance_log_url, bizdate, node_id, node_name, project_id,
  project_name, node_owner, notify_time, monitor_owner, cur_value, threshold, receivers, due_time, execute_start_time,
  folder, description]
alarms:
  - element: {type: Task, key: $node_id, name: [$project_name.$node_name, $node_name, $node_id]}
    parameter: {id: 100, name: Run status}
    index: $instance_id
    index_name: $bizdate
    key_point: $folder
    subject: $project_name.$node_name
    services: [{type: Project, key: $project_name}]
    expire_after: 7d
    runbook: Open the instance and its log. Mend the cause and rerun it; the alarm clears when the run finishes.
    reasons:
      VDM_BATCH_TIME_OUT: {value: Running too long, severity: warning, traits: [overrun]}
      VDM_BATCH_UNDONE: {value: Not finished on time, severity: minor, traits: [late]}
      VDM_BATCH_LOGIC_DATA_DELAY: {value: Data delayed, severity: minor, traits: [late]}
      VDM_BATCH_ERROR: {value: Failed, severity: major, reopens: true, traits: [failure]}
      VDM_BATCH_FINISH: {value: Finished, clears: true}
examples:
  - metadata: {reason: VDM_BATCH_ERROR, node_id: n_1, node_name: orders, project_name: ods, instance_id: t_1}
    gives: {element: ods.orders, parameter: Run status, index: t_1, severity: major, value: Failed}
  - metadata: {reason: VDM_BATCH_TIME_OUT, node_id: n_1, instance_id: t_1, cur_value: 95, threshhold: [60]}
    gives: {element: n_1, severity: warning, value: "Running too long: 95 > 60"}
  - metadata: {reason: VDM_BATCH_FINISH, node_id: n_1, instance_id: t_1}
    gives: {index: t_1, severity: normal}
