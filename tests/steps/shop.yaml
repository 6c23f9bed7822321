namespace: Shop
types:
  Address: {sequence: {city: String, zip: optional String}}
  Item: {sequence: {sku: String, units: Long, price: Decimal}}
  Items: {array: Item}
  Texts: {array: String}
  Order:
    sequence: {id: Long, net: optional Decimal, placed: optional DateTime, address: optional Address, items: optional Items}
  Summary:
    sequence:
      ID: Long
      TOTAL: Decimal
      RATE: Double
      DAY: Date
      WHEN: DateTime
      SIZE: String
      PAID: Boolean
      ADDRESS: Address
      skus: Texts
      lines: Items
  State: {enumeration: {open: 1, sent: 2}}
  Line: {sequence: {SKU: String, N: Long, STATE: optional State}}
messages:
  Order.OUT: {type: Summary, when: {SIZE: never}}
  Line.OUT: {type: Line, when: {SKU: never}}
  Order.IN: Order
