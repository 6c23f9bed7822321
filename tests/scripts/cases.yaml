# A run gives a `script` the records under `in`, or one record, and has `out`, `parked` or `retried`.
runs:
  values have their types:
    script: |
      def process(record):
          return {"R": {"JSON": [type(v).__name__ for b in record["R"].values() for v in b.values()]}}
    in:
      - '{"R":{"T":{"text":"a","whole":1,"exact":2,"rough":1.5,"day":"2020-08-20","time":"2020-08-20T00:00:00Z","raw":"AA=="},"X":{"a":1,"b":1.0,"c":true,"d":null}}}'
    out: ['{"R":{"JSON":["str","int","Decimal","float","date","datetime","bytes","int","Decimal","bool","NoneType"]}}']
  what is left alone keeps its spelling, also if copied and held to the end:
    script: |
      import copy
      held = []
      def process(record):
          held.append(copy.deepcopy(record))
          return []
      def end():
          return held
    in: &odd
      - '{"R":{"T":{"whole":1.0,"exact":-0.00,"rough":1.10,"time":"2020-08-20T01:02:03.123456789+00:00","raw":"AB=="}}}'
      - '{"R":{"T":{"whole":-0,"exact":1E5,"rough":1e-7,"day":"2020-08-20T00:00:00Z","time":"2020-08-20T01:02:03.5-03:30"}}}'
      - '{"Other":{"X":[1e400,-0,0.10,123456789012345678901234567890.123456789,"é\n\"",{"":[]}]}}'
    out: *odd
    filtered: 3
  what is computed from such a value does not keep it:
    script: |
      from datetime import timedelta
      def process(record):
          t = record["R"]["T"]
          yield {"R": {"JSON": [t["time"] + timedelta(days=1), t["time"].replace(year=2000), t["exact"] + 1]}}
    in: ['{"R":{"T":{"exact":1E2,"time":"2020-08-20T01:02:03.5Z"}}}']
    out: ['{"R":{"JSON":["2020-08-21T01:02:03.500000Z","2000-08-20T01:02:03.500000Z",101]}}']
  a number with more digits than Python's precision is not rounded:
    script: |
      def process(record):
          return {"R": {"JSON": [record["R"]["T"]["exact"] + 1]}}
    in: ['{"R":{"T":{"exact":123456789012345678901234567890123456.78}}}']
    out: ['{"R":{"JSON":[123456789012345678901234567890123457.78]}}']
  new values:
    script: |
      from __future__ import annotations
      import collections, dataclasses, datetime as d, decimal, enum
      class Side(str, enum.Enum): LEFT = "left"
      class Level(enum.IntEnum): LOW = 1
      @dataclasses.dataclass
      class Point: x: int
      def process(record):
          odd = d.datetime(1900, 1, 1, tzinfo=d.timezone(d.timedelta(seconds=-61)))
          numbers = (decimal.Decimal("0.00") * -1, decimal.Decimal("1E+3"), 0.5, Level.LOW, True)
          others = [Side.LEFT, bytearray(b"hi"), d.date(1, 2, 3), odd, collections.Counter("aa"), vars(Point(1))]
          return {"R": {"JSON": [numbers, others]}}
    out: ['{"R":{"JSON":[[0.00,1000,0.5,1,true],["left","aGk=","0001-02-03","1900-01-01T00:01:01Z",{"a":2},{"x":1}]]}}']
  hooks, a generator that changes one record, and the context:
    keys: {settings: {code: "0123"}, secrets: {key: "s3 $cret"}}
    script: |
      def start(context):
          context.state["n"] = 0
          return {"R": {"JSON": [context.attributes["filename"], context.settings, context.secrets]}}
      def process(record, context):
          for _ in range(record["R"]["n"]):
              context.state["n"] += 1
              record["R"]["n"] = context.state["n"]
              yield record
      def end(context):
          pass
    in: ['{"R":{"n":2}}', '{"R":{"n":0}}']
    out: ['{"R":{"JSON":["a.txt",{"code":"0123"},{"key":"s3 $cret"}]}}', '{"R":{"n":1}}', '{"R":{"n":2}}']
    filtered: 1
  later steps read what is added, and each script has its own secrets:
    keys: {secrets: {key: one}, adds: {R.T: {whole: Long}, "*.FREE": {}}}
    after:
      - {action: Script, file: s.py, secrets: {key: two}}
      - {action: Filter, where: message.R.T.whole > 1 && message.R.FREE.keys == "onetwo"}
    script: |
      def process(record, context):
          free = record["R"].setdefault("FREE", {"keys": ""})
          free["keys"] += context.secrets["key"]
          return record
    in: ['{"R":{"T":{"whole":1}}}', '{"R":{"T":{"whole":2}}}']
    out: ['{"R":{"T":{"whole":2},"FREE":{"keys":"onetwo"}}}']
    filtered: 1
  an error is blamed on the script's innermost line:
    script: |
      import json
      def load(text):
          return json.loads(text)
      def process(record):
          return {"R": {"n": load(record["R"]["n"])}}
    in: ['{"R":{"n":"1"}}', '{"R":{"n":""}}']
    parked: "s.py line 3, record 2: JSONDecodeError: Expecting value: line 1 column 1 (char 0)\n  {\"R\":{\"n\":\"\"}}"
  a forgotten return:
    script: "def process(record):\n  if not record:\n    return record"
    parked: "s.py line 1, record 1: process returned None. Return the record, or [] to leave it out"
  a return in a generator:
    script: "def process(record):\n  if record:\n    return record\n  yield record"
    parked: "s.py line 1, record 1: a function that yields cannot return records too"
  a stray StopIteration:
    script: "def process(record):\n  return next(iter([]))"
    parked: "s.py line 2, record 1: StopIteration"
  a branch in place of the record:
    script: "def process(record):\n  yield record\n  yield record['R']"
    parked: 's.py line 3, record 1: process gave the unknown message type "T"'
  text in place of the record:
    script: "def process(record):\n  return 'a'"
    parked: "s.py line 1, record 1: process must give records, each a dict with one message type"
  an empty dict:
    script: "def process(record):\n  return {}"
    parked: "s.py line 1, record 1: process must give records"
  exit:
    script: "import sys\ndef process(record): return record\ndef end(): sys.exit(0)"
    parked: "s.py line 3, at the end of the input: the script called sys.exit(0)"
  a failing import:
    script: "\nimport not_installed\ndef process(record): return record"
    parked: "s.py line 2, while loading: No module named 'not_installed'. Install it for"
  a missing file is no passing fault:
    script: "def start(): open('absent')\ndef process(record): return record"
    parked: "s.py line 1, at the start of the input: FileNotFoundError"
  a value that is not of its type:
    script: "def process(record): return record"
    in: ['{"R":{"T":{"exact":"1"}}}']
    parked: 's.py, record 1: field R.T.exact: the value must be a Decimal, and is the text "1"'
  asking for a retry, with a secret in the reason:
    keys: {secrets: {key: "a b/c"}}
    script: |
      from urllib.parse import urlencode
      def process(record, context):
          raise context.Retry(f"{context.secrets} {urlencode(context.secrets)}")
          return record
    retried: "s.py line 3, record 1: Retry: {'key': '***'} key=***"
  a refused connection:
    script: "from urllib.error import URLError\ndef process(r):\n  raise URLError(ConnectionRefusedError())\n  return r"
    retried: "s.py line 3, record 1: URLError"

unrecordable:
  "{'X': [0, float('nan')]}": "R.X[1]: expected a finite number, found nan"
  "{'X': Decimal('-Infinity')}": "R.X: expected a finite number, found -Infinity"
  "{'X': Decimal('1e999999999')}": "R.X: expected a number of at most 2000 digits"
  "{'X': 10 ** 5000}": "R.X: expected a number of at most 2000 digits"
  "{'X': {'a': {1}}}": "R.X.a: expected a str, bool, int, Decimal, float, date, datetime, bytes, list, dict or None, found a value of the type set"
  "{'X': {1: 2}}": "R.X: expected a str as each key, found a value of the type int"
  "{'X': datetime(2020, 1, 1)}": "R.X: expected a datetime with a time zone"
  "(own := {}).update(X=[own]) or own": "R.X[0]: this value holds itself"
  "{'T': {'exact': 0.1}}": "R.T.exact: expected a Decimal or an int, found a value of the type float"
  "{'T': {'whole': True}}": "R.T.whole: expected an int, found a value of the type bool"
  "{'T': {'text': 1}}": "R.T.text: expected a str"
  "{'T': {'day': datetime(2020, 1, 1)}}": "R.T.day: expected a date, found a value of the type datetime"
  "{'T': []}": "R.T: expected a dict"

invalid:
  a syntax error:
    script: "def process(record):\n  return record)"
    says: "s.py:2:16: error: This is not Python 3.9: unmatched ')'."
  newer grammar:
    script: "def process(record):\n  match record:\n    case _: return record"
    says: "This is not Python 3.9: Pattern matching"
  what only the compiler sees:
    script: "def process(record): return record\nreturn"
    says: "s.py:2:1: error: This is not Python 3.9: 'return' outside function."
  a misspelt function, in a script that must not run:
    script: "raise SystemExit\ndef proces(record): return record"
    says: "s.py:2: error: A script needs 'def process(record):' at its top level."
  parameters in the wrong order:
    script: "def process(context, record): return record"
    says: "s.py:1: error: process: Write this as 'def process(record):' or 'def process(record, context):'."
  a hook that wants too much:
    script: "def process(record): return record\ndef end(a, b): pass"
    says: "s.py:2: error: end: Write this as 'def end():' or 'def end(context):'."
  async:
    script: "async def process(record): return record"
    says: "s.py:1: error: process: Write this as"
  no return at all:
    script: "def process(record):\n  def inner(): return 1\n  record.clear()"
    says: "s.py:1: error: process: This function gives nothing."
  a relative import:
    script: "from . import tools\ndef process(record): return record"
    says: "s.py:1: error: import: The script's folder is not a package"
  a misspelt added field:
    after: [{action: Filter, where: message.R.T.hole > 1}]
    says: "did you mean whole?"
  a branch without its type:
    keys: {adds: {RISK: {}}}
    says: "RISK: Expected a message type and a branch"
  a branch that a format has:
    keys: {adds: {Object.JSON: {a: Long}}}
    says: "Object.JSON: A format or another step gives this branch other fields."
  two of one name, which would share their secrets:
    keys: {name: a}
    after: [{action: Script, file: s.py, name: a}]
    says: "'a of in' is a name on line"
