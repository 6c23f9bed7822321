services:
  TLS:
    type: StandardRestrictedSSLContextService
    properties:
      Keystore Filename: !expression keystore
      Keystore Password: !text keystore_password
      Keystore Type: !value keystore_type
      Truststore Filename: !expression truststore
      Truststore Password: !text truststore_password
      Truststore Type: !value truststore_type
      key-password: !text key_password
      SSL Protocol: !value protocol
