message_type: PERMISSION_NOTICE
notice:
  element: {type: Tenant, key: tenant, name: Dataphin tenant}
  parameter: {id: 700, name: Permission notice}
examples:
  - gives: {element: Dataphin tenant, parameter: Permission notice, severity: information}
