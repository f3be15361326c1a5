message_type: DATA_QUALITY_ALARM
fields: [event_id, reason, object_id, rule_name, rule_level, rule_type, notify_time, project_name, detail_object_id,
  receivers, quality_index, quality_index_kv]
alarms:
  - element: {type: Data object, key: $object_id}
    parameter: {id: 400, name: Quality rule}
    index: [$rule_name/$detail_object_id, $rule_name]
    index_name: ["$rule_name ($detail_object_id)", $rule_name]
    subject: $object_id
    services: [{type: Project, key: $project_name}]
    expire_after: 26h
    anew_after: 6h
    runbook: A strong rule fails its task and blocks all that is downstream. Check the data, then rerun the task.
    reasons:
      DQE_COLUMN: &rule
        value: [$quality_index, Rule failed]
        severity: major
        traits: [strong_rule]
        overrides: &weak [{when: {rule_level: ["weak*", "soft*", "弱*"]}, severity: warning, traits: []}]
      DQE_TABLE: *rule
      DQE_REALTIME_TABLE: *rule
      DQE_INDEX: *rule
      DQE_CUSTOMIZE: *rule
      DQE_DATA_SOURCE:
        value: [$quality_index, Rule failed]
        severity: major
        traits: [data_source]
        overrides: *weak
examples:
  - metadata: {reason: DQE_COLUMN, object_id: ods.orders, rule_name: not null, detail_object_id: id, rule_level: STRONG}
    gives: {element: ods.orders, parameter: Quality rule, index: not null/id, severity: major}
  - metadata: {reason: DQE_TABLE, object_id: ods.orders, rule_name: row count, rule_level: 弱规则}
    gives: {index: row count, severity: warning}
