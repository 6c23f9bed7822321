# The components of the SQS and S3 kinds. NiFi 1.x has the same names for the properties in use.
AWSCredentialsProviderControllerService:
  package: org.apache.nifi.processors.aws.credentials.provider.service
  bundle: nifi-aws-nar
GetSQS: {package: org.apache.nifi.processors.aws.sqs, bundle: nifi-aws-nar}
FetchS3Object: &s3 {package: org.apache.nifi.processors.aws.s3, bundle: nifi-aws-nar}
PutS3Object: *s3
