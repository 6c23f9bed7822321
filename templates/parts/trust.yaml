services:
  TLS:
    type: PEMEncodedSSLContextProvider
    properties:
      Private Key Source: UNDEFINED
      Certificate Authorities Source: PROPERTIES
      Certificate Authorities: !text certificates
