# The branch that Enrich adds, which no file holds.
namespace: Billing
types:
  Customer:
    sequence: {id: Long, name: String, rate: Decimal}
messages:
  Row.CUSTOMER: Customer
