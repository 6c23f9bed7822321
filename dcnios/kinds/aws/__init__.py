"""What the SQS and S3 kinds share: their keys, their flow, and the set-up and clean-up in AWS."""
