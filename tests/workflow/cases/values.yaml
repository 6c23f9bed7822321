# Either one `entry` with what each of its `fields` gives, or a whole `file` as in projects.yaml.

the first row, whatever follows:
  files: {v.csv: "Name,Unit.Price,Note,Empty\nAda,1.50,\"${env:HOME} $${x}, too\",\n\"never closed\n"}
  entry: "{file: v.csv}"
  fields:
    Name: Ada
    name: Ada
    Unit.Price: "1.50"
    Note: "${env:HOME} $${x}, too"
    Empty: "error: The field is missing or empty."
    Empty:-none: none
    Nme:-none: "error: There is no such field. Did you mean 'Name'?"

as a spreadsheet saves it:
  files: {V.CSV: "\ufeff;;\r\n\r\nName;Price;\r\n;;\r\nÅsa ;1,50;\r\n"}
  entry: "{file: V.CSV}"
  fields: {Name: Åsa, Price: "1,50"}

a title is never taken for the header:
  files: {v.csv: "Prices of 2024\n\nName;Price\nAda;2\n"}
  entry: "{file: v.csv}"
  fields: {"Price:-0": "2"}

a header below a title:
  files: {v.csv: "Prices, 2024\n\nName;Price\nAda;2\n"}
  entry: "{file: v.csv, header_row: 3}"
  fields: {Price: "2"}

a header with two separators:
  files: {v.csv: "Name;Price, net\nAda;2,5\n"}
  entry: "{file: v.csv}"
  fields: {Name: "error: could be the separator. Say which is"}

a given separator:
  files: {v.txt: "Name;Price, net\nAda;2,5\n"}
  entry: "{file: v.txt, format: CSV, separator: ';'}"
  fields: {"Price, net": "2,5"}

no record:
  files: {v.csv: "Name\n"}
  entry: "{file: v.csv}"
  fields: {Name: "error: 'V' has no record.", "Name:-nobody": nobody}

a missing file is a mistake even with a default:
  entry: "{file: v.csv}"
  fields: {"Name:-nobody": "error: there is no file"}

JSON:
  files: {v.json: '[{"db": {"hosts": ["a", "b"], "rate": 1.10, "tls": true}, "no": null, "ID": 1, "id": 2}, oops'}
  entry: "{file: v.json}"
  fields:
    db.rate: "1.10"
    db.tls: "true"
    db.hosts: a
    db.hosts[1]: b
    db.hosts[2]:-c: c
    db.port:-5432: "5432"
    no:-yes: "yes"
    id: "2"
    Id: "error: Several fields have this name"
    db: "error: This is a group of fields."

XML settings:
  files:
    v.xml: |
      <?xml version="1.0"?>
      <c:site xmlns:c="urn:c" region="north">
        <c:host>a &amp; b</c:host><c:host>c</c:host>
        <limit unit="kg">
          12
        </limit>
        <db><user><![CDATA[<ada>]]></user></db>
      </c:site>
  entry: "{file: v.xml}"
  fields: {region: north, host: a & b, "host[1]": c, limit: "12", limit.unit: kg, db.user: <ada>}

XML rows:
  files: {v.xml: '<rows day="1"><row id="7"><a>x</a></row><row id="8"><a>y</a></row></rows>'}
  entry: "{file: v.xml}"
  fields: {id: "7", a: x, row.a: x, day: "1"}

a named XML element, whatever follows:
  files: {v.xml: "<r><head><a>h</a></head><row><a>x</a></row><row></broken>"}
  entry: "{file: v.xml, record: row}"
  fields: {a: x}

XML entities:
  files: {v.xml: '<!DOCTYPE r [<!ENTITY e SYSTEM "bank-in.conf">]><r><a>&e;</a></r>'}
  entry: "{file: v.xml}"
  fields: {a: "error: it declares an entity"}

an XML encoding that cannot be read:
  files: {v.xml: '<?xml version="1.0" encoding="nonsense"?><r/>'}
  entry: "{file: v.xml}"
  fields: {a: "error: Save it as UTF-8"}

a fixed-length file:
  grammar: |
    format {
      name = Fixed, start-element = File, target-namespace = Fixed
      elements = [
        { name = File, type = Sequence, references = [
          { name = Lines, referenced-element = Line, max-occurs = unlimited }
        ] }
        { name = Line, type = MultiPart, regular-expression = "[A-Za-z]", mapping { message = Line, element = F }, parts = [
          { name = CODE, type = Fixed, length = 3, value.type = Text.String }
          { name = RATE, type = Fixed, length = 4, value { type = Text.Decimal, fixed-precision = 2 } }
          { name = END, type = RegExpr, regular-expression = "\\n", value.type = Text.String }
        ] }
      ]
    }
  files: {v.txt: "EUR0110\nUSD0100\nGBPoops\n"}
  entry: "{file: v.txt, format: fixed}"
  fields: {CODE: EUR, F.RATE: "1.10", Line.F.RATE: "1.10"}

the first record of a type:
  files: {v.txt: "H;august\nD;20-Aug-2020;rent;1.50;0.00;9.25\nD;oops\n"}
  entry: "{file: v.txt, format: bank, record: Detail}"
  fields: {DATE: "2020-08-20T00:00:00Z", DEPOSITS: "1.50"}

shared, inherited, chained, and apart in a called file:
  files:
    team/common.yaml: |
      assets: {sheet: {file: site.txt, format: csv}}
      values:
        Site: {extends: sheet}
        Unused: {file: missing.csv}
    team/site.txt: "region\nnorth\n"
    north.json: '{"in": "/srv/in"}'
    called.yaml: |
      values: {Site: {file: own.json}}
      nifi:
        Destination:
          File: [{name: f, output: "/${value:Site.region}/${param:p}/${value:Context.Name}"}]
        connection: [{from: input, to: f}]
    own.json: '{"region": "inner"}'
  environment: prod
  file: |
    name: orders-${value:Site.region}
    include: team/common.yaml
    environments: {prod: {}}
    values:
      Folders: {file: "${value:Site.region}.json"}
    nifi:
      endpoint: local
      Source:
        File: [{name: s, input: "${value:Folders.in}/${value:Context.Environment}"}]
      Workflow: [{name: c, file: called.yaml, parameters: {p: "${value:Site.region}"}}]
      connection: [{from: s, to: c}]
  values:
    s > input: /srv/in/prod
    c/f > output: /inner/north/orders-north

mistakes, each once and where it stands:
  files: {bad.json: "{", v.csv: "a\n1\n"}
  file: |
    values:
      Context: {file: v.csv}
      Bad: {file: bad.json}
      Loop: {file: "${value:Loop.a}"}
      Odd: {file: v.csv, sheet: One, query: SELECT 1}
      Unused: {fille: v.csv}
      Plain: {file: v.txt}
      Query: {url: "sqlite:///a.db", query: "SELECT :a AS a"}
    nifi:
      endpoint: local
      Source:
        File:
          - {name: a, input: "${value:Bad.a}", done: "${value:Bad.b}", error: "${value:Loop.a}"}
          - {name: b, input: "${value:Odd.a}", done: "${value:Plain.a}", error: "${value:Query.a}"}
          - {name: c, input: "${value:Bda.a}", done: "${value:Bad}", error: "${value:Context.Environment}"}
  errors: |
    2:3: error: Context: An object's name has no dot, and 'Context' is taken.
    3:15: error: Bad: bad.json: line 1, column 2: this is not JSON: Expecting property name enclosed in double quotes
    4:16: error: file: These need each other's values: Loop -> Loop.
    5:29: error: sheet: This key is only for the format excel.
    5:41: error: query: This key is for a query, not a file.
    6:12: error: fille: An object under 'values' has no such key. Did you mean 'file'?
    7:10: error: format: Say which 'format' the file has. Choose from: avro, csv, excel, json, lines, parquet, xml.
    8:41: error: query: There is no 'a' under 'parameters'.
    15:26: error: input: There is no 'Bda' under 'values'. Did you mean 'Bad'?
    15:50: error: done: Name a field too, as in ${value:Bad.Field}.
    15:73: error: error: ${value:Context.Environment} has no value. The field is missing or empty. If that may be, add a default after ':-'.
