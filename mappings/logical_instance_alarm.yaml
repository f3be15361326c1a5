message_type: LOGICAL_INSTANCE_ALARM
fields: [event_id, reason]
alarms:
  - element: {type: Scheduler, key: scheduler, name: Dataphin scheduler}
    parameter: {id: 600, name: Instance generation}
    index: $event_id
    expire_after: 24h
    runbook: Tasks without instances neither run nor alert. Call Dataphin's administrator.
    reasons:
      LOGICAL_INSTANCE_GENERATION: {value: Instances not generated, severity: critical}
examples:
  - metadata: {reason: LOGICAL_INSTANCE_GENERATION, event_id: 42}
    gives: {element: Dataphin scheduler, index: 42, severity: critical}
