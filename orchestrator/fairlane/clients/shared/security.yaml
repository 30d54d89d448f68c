# The names by which the Python, Go and Node.js harnesses take what a cluster needs, for `security: NAME`.
python:
  protocol: {security_protocol: "{protocol}"}
  ca: {ssl_context.ca: "{ca}"}
  identity: {ssl_context.certificate: "{certificate}", ssl_context.key: "{key}"}
  any_host: {ssl_context.any_host: true}
  sasl: {sasl_mechanism: "{mechanism}", sasl_plain_username: "{username}", sasl_plain_password: "{password}"}
  oauth: {sasl_mechanism: "{mechanism}"}
go: &by-part
  protocol: {security.protocol: "{protocol}"}
  ca: {ssl.ca: "{ca}"}
  identity: {ssl.certificate: "{certificate}", ssl.key: "{key}"}
  any_host: {ssl.any.host: true}
  sasl: {sasl.mechanism: "{mechanism}", sasl.username: "{username}", sasl.password: "{password}"}
  oauth: {sasl.mechanism: "{mechanism}"}
node: *by-part
