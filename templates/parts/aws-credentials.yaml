services:
  AWS credentials:
    type: AWSCredentialsProviderControllerService
    properties:
      default-credentials: !value from_host
      Access Key: !expression key_id
      Secret Key: !expression secret
