message_type: TENANT_NOTICE
notice:
  element: {type: Tenant, key: tenant, name: Dataphin tenant}
  parameter: {id: 701, name: Tenant notice}
examples:
  - gives: {element: Dataphin tenant, parameter: Tenant notice, severity: information}
