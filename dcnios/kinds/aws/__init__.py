"""The SQS and S3 kinds share their keys, parts of their flows, and the set-up and clean-up in AWS."""
