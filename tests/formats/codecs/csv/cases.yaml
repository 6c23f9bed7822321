# A case has `options` and an `input`. It gives `rows`, a JSON object on each line, or a part of an `error`.
# With `output`, writing its rows with the same options gives that text.

# With no options

semicolons, and commas within the cells:
  input: "part;cost\nnut;1,50\nbolt;2,05\n"
  rows: |
    {"part":"nut","cost":"1,50"}
    {"part":"bolt","cost":"2,05"}
tabs: {input: "a\tb, c\tn\nx\ty, z\t1\n", rows: '{"a":"x","b, c":"y, z","n":"1"}'}
bars: {input: "a|b\n\"x|y\"|z\n", rows: '{"a":"x|y","b":"z"}'}
commas, and semicolons within the cells:
  input: "first name,tags\nAnn,x;y;z\nBo,u;v;w\n"
  rows: |
    {"first name":"Ann","tags":"x;y;z"}
    {"first name":"Bo","tags":"u;v;w"}
one column with a few semicolons:
  input: "note\na;b\nc\nd\n"
  rows: |
    {"note":"a;b"}
    {"note":"c"}
    {"note":"d"}
a table within a cell:
  input: "id,note\n1,\"see this:\nk|n\nx|1\ny|2\"\n"
  rows: '{"id":"1","note":"see this:\nk|n\nx|1\ny|2"}'
a line for Excel: {input: "sep=|\r\na,b|c\r\n1,5|2\r\n", rows: '{"a,b":"1,5","c":"2"}'}
a title and a gap: {input: "Parts, by cost\n\na;b\nx;y\n", rows: '{"a":"x","b":"y"}'}
a padded title: {input: "Parts,,\n,,\na,b,c\nx,y,z\n", rows: '{"a":"x","b":"y","c":"z"}'}
a title with wrong quotes: {input: "\"Best\" parts\na,b\nx,1\n", rows: '{"a":"x","b":"1"}'}
the details of an account:
  input: "Account:;DE01;\nFrom:;01.01.2024;\nTo:;31.01.2024;\nBalance:;7,00;\n\nday;text;sum;unit\n02.01.2024;x;7,00;EUR\n"
  rows: '{"day":"02.01.2024","text":"x","sum":"7,00","unit":"EUR"}'
a title above an empty table: {input: "Parts of May\n\na,b,c\n", rows: ""}
comments: {input: "# made on Monday, at noon\n#\na,b\nx,y\n", rows: '{"a":"x","b":"y"}'}
a comment as wide as the table: {input: "#till,4\npart,n\nnut,3\n", rows: '{"part":"nut","n":"3"}'}
a header that starts like a comment: {input: "# x,y\n1,2\n", rows: '{"# x":"1","y":"2"}'}
groups above the names:
  input: "Part,,Money,,\nid,name,net,tax,sum\n1,nut,2,1,3\n"
  rows: '{"id":"1","name":"nut","net":"2","tax":"1","sum":"3"}'
unnamed and repeated names:
  input: ",a,a,a_2,,\n0,w,x,y,z,\n"
  rows: '{"column_1":"0","a":"w","a_3":"x","a_2":"y","column_5":"z"}'
a final Ctrl-Z: {input: "a,b\r\n1,2\r\n\x1a", rows: '{"a":"1","b":"2"}'}
a Ctrl-Z in the last row: {input: "a,b\r\n1,2\x1a", rows: '{"a":"1","b":"2"}'}
spaces after closing quotes: {input: "\"a\" ,\"b\" \n\"x\"\" ,\n\"  ,2\n", rows: '{"a":"x\" ,\n","b":"2"}'}
years as names: {input: "land,2019,2020\nES,1.5,2.5\n", rows: '{"land":"ES","2019":"1.5","2020":"2.5"}'}
days as names: {input: "land,1/22/20\nES,3\n", rows: '{"land":"ES","1/22/20":"3"}'}
a word among numbers:
  input: "part,n\nnut,many\nbolt,2\npin,3\n"
  rows: |
    {"part":"nut","n":"many"}
    {"part":"bolt","n":"2"}
    {"part":"pin","n":"3"}
a total that is one of the categories:
  input: "sex,n\nTotal,3\nF,1\nTotal,5\n"
  rows: |
    {"sex":"Total","n":"3"}
    {"sex":"F","n":"1"}
    {"sex":"Total","n":"5"}

# Doubts

two separators fit: {input: "part;cost, net\nnut;1,50\n", error: 'as in `separator: ";"`'}
more commas than semicolons: {input: "net, EUR;tax, EUR\n4,20;1,10\n", error: "could be the separator"}
another separator than the one given:
  options: {separator: ";"}
  input: "a,b\n1,2\n"
  error: 'Set `separator: ","`'
a doubled bar: {input: "a||b\n1||2\n", error: 'set `separator: "||"`'}
an unusual separator: {input: "a~b~c\n1~2~3\n", error: 'set `separator: "~"`'}
one column, or a title: {input: "Report\nname;town\nAnn;Rome\n", error: 'set `separator: ";"`, and `skip_rows`'}
one column of names with commas: {input: "Full name\nLee, Bo\nFox, Al\n", error: "line 2, column 1: expected 1 field,"}
a header that is too short: {input: "a,b\nx,y,z\nu,v,w\n", error: "If line 2 is the header, set `skip_rows: 1`"}
a padded word above words: {input: "Parts,\na,b\nx,y\n", error: "Say with `skip_rows`"}
a small table above a wide one:
  input: "n,part\n1,nut\n2,pin\n\na,b,c,d,e\n1,2,3,4,5\n"
  error: "line 5, column 1: expected 2 fields"
numbers in the first row: {input: "nut,3\nbolt,4\n", error: "set `header: false`"}
a single row of data: {input: "2024-01-02,nut\n", error: "set `header: false`"}
codes in the first row: {input: "INV-001,Ann\nINV-002,Bo\n", error: "set `header: false`"}
a usual value in the first row: {input: "Al,open\nBo,open\nCy,open\n", error: "set `header: false`"}
units: {input: "part,mass\n,g\nnut,3\n", error: "line 2, column 1: this row looks like units"}
a second header under merged cells:
  input: "day,Size,,why\n,small,large,Reply\n2024-01-02,x,,a\n2024-01-03,,x,b\n2024-01-04,x,,c\n"
  error: "line 2, column 1: this row looks like units or a second header"
a comment among the rows: {input: "a,b\n1,2\n# later\n3,4\n", error: 'set `comment: "#"`'}
totals: {input: "part,n\nnut,3\npin,4\nTotal,7\n", error: "line 4, column 1: this row looks like totals. Set `skip_last: 1`"}
totals without a label: {input: "id,part,n\n1,a,3\n2,b,4\n3,c,1\n,,8\n", error: "looks like totals"}
a subtotal: {input: "part,n\nnut,3\nSubtotal,3\npin,4\n", error: "line 3, column 1: this row looks like a subtotal"}
a total of a group:
  options: {skip_last: 1}
  input: "shop,part,n\na,nut,3\na,pin,4\nTOTAL,,7\nb,nut,1\nTOTAL,,8\n"
  error: "line 4, column 1: this row looks like a subtotal. Set `skip_totals: true`"
a named total that lacks cells: {input: "shop,part,n\na,nut,3\nb,pin,4\nTotal North,,9\n", error: "line 4, column 1: this row looks like a subtotal"}
a named total that adds up: {input: "shop,n\na,1\nb,-3.5\nc,4\nNorth total,0.5\nd,1\n", error: "line 5, column 1: this row looks like a subtotal"}
totals that add up and repeat: {input: "shop;n\na;1.000,5\nb;2\nTotal;1.002,5\nc;1\nTotal;1\n", error: "line 4, column 1: this row looks like a subtotal"}
a second header in another order: {input: "name,town\nAnn,Rome\ntown,name\nOslo,Bo\n", error: "line 3, column 1: this row has the header's names"}
a second header in capitals: {input: "name,town\nAnn,Rome\nNAME,TOWN\nBo,Oslo\n", error: "line 3, column 1: this row has the header's names"}
a footer: {input: "a,b\n1,2\nEnd of report\n", error: "set `skip_last: 1`"}
a short row: {input: "a,b,c\n1,2\n1,2,3\n", error: "set `short_rows: true`"}
backslashes: {input: 'a,b

  1,"the \"big\" one"', error: "set `escape: '\\'`"}
a quote that is never closed: {input: "a,b\n1,\"2\n3,4\n", error: "line 2, column 1: a quote in this row is never closed"}

# Options

a long separator:
  options: {separator: "||"}
  input: "a||b\n\"x||y\"||p|q\n"
  rows: '{"a":"x||y","b":"p|q"}'
  output: "a||b\n\"x||y\"||\"p|q\"\n"
another quote:
  options: {quote: "'"}
  input: &apostrophes "a,b\n'it''s, so',5\"\n"
  rows: '{"a":"it''s, so","b":"5\""}'
  output: *apostrophes
no quote:
  options: {quote: "", separator: "\t"}
  input: &bare "a\tb\n\"Big\" one\tx,y\n"
  rows: '{"a":"\"Big\" one","b":"x,y"}'
  output: *bare
an escape:
  options: {escape: \, "null": \N}
  input: |
    a,b,c,d
    "the \"big\" one",C:\data,x\,y,\N
  rows: '{"a":"the \"big\" one","b":"C:\\data","c":"x,y","d":null}'
  output: |
    a,b,c,d
    "the \"big\" one","C:\\data","x,y",\N
comments anywhere:
  options: {comment: //}
  input: "// one,\"\na,b\n//two\n\"//x\",\"y\n//z\"\n"
  rows: '{"a":"//x","b":"y\n//z"}'
  output: "a,b\n\"//x\",\"y\n//z\"\n"
no header: {options: {header: false}, input: "nut;3\n", rows: '{"column_1":"nut","column_2":"3"}', output: "nut,3\n"}
names of our own:
  options: {header: false, skip_rows: 2, columns: [part, {name: mass, type: Long}]}
  input: "Teil,Masse\n,g\nnut,3\n"
  rows: '{"part":"nut","mass":3}'
a header of numbers: {options: {header: true}, input: "1,2\n3,4\n", rows: '{"1":"3","2":"4"}'}
lines above and rows below:
  options: {skip_rows: 2, skip_last: 2}
  input: "x,\"y\n\na,b\n1,2\n\nTotal,2\nThe end\n\n"
  rows: '{"a":"1","b":"2"}'
subtotals that are left out:
  options: {skip_totals: true}
  input: "a,n\nx,1\nSubtotal:,1\nTotal Oil,2\nTotal,3\n"
  rows: |
    {"a":"x","n":"1"}
    {"a":"Total Oil","n":"2"}
named totals that are left out:
  options: {skip_totals: true}
  input: "a,n\nx,1\ny,2\nTotal North,3\n"
  rows: |
    {"a":"x","n":"1"}
    {"a":"y","n":"2"}
a firm that is called Total:
  input: "a,n\nx,1\ny,2\nTotal Oil,7\n"
  rows: |
    {"a":"x","n":"1"}
    {"a":"y","n":"2"}
    {"a":"Total Oil","n":"7"}
subtotals that are wanted: {options: {skip_totals: false}, input: "a,n\nSubtotal,1\n", rows: '{"a":"Subtotal","n":"1"}'}
a category that is called Total:
  input: "sex,n\nTotal,3\nMale,1\nFemale,2\n"
  rows: |
    {"sex":"Total","n":"3"}
    {"sex":"Male","n":"1"}
    {"sex":"Female","n":"2"}
totals that are wanted:
  options: {skip_last: 0}
  input: "a,n\nx,1\ny,1\nTotal,2\n"
  rows: |
    {"a":"x","n":"1"}
    {"a":"y","n":"1"}
    {"a":"Total","n":"2"}
short rows: {options: {short_rows: true}, input: "a;b;c\n1;\n", rows: '{"a":"1","b":"","c":null}'}
texts for null:
  options: {"null": [NA, ""], columns: {n: Long}}
  input: "a,b,n\nNA,, NA\n"
  rows: '{"a":null,"b":null,"n":null}'
  output: "a,b,n\nNA,NA,NA\n"

# Typed columns

every type:
  options:
    columns: {n: Long, sum: Decimal, x: Double, ok: Boolean, day: Date, at: DateTime}
  input: "ID, N,Sum,x,ok,day,at\n007,+07,1.50,1e3,Yes,2024-02-29,2024-02-29 10:30:00.25+01:00\n8,,,,,,\n"
  rows: |
    {"ID":"007","n":7,"sum":1.50,"x":1000.0,"ok":true,"day":"2024-02-29","at":"2024-02-29T10:30:00.25+01:00"}
    {"ID":"8","n":null,"sum":null,"x":null,"ok":null,"day":null,"at":null}
  output: "ID,n,sum,x,ok,day,at\n007,7,1.50,1000.0,true,2024-02-29,2024-02-29T10:30:00.25+01:00\n8,,,,,,\n"
as a German bank writes them:
  options:
    separator: ;
    decimal_separator: ","
    grouping_separator: .
    columns: {day: {type: Date, pattern: dd.MM.yyyy}, sum: Decimal}
  input: "day;sum\n01.02.2024;1.234,50\n02.02.2024;7,40-\n03.02.2024;(5)\n04.02.2024;\u22121,0\n"
  rows: |
    {"day":"2024-02-01","sum":1234.50}
    {"day":"2024-02-02","sum":-7.40}
    {"day":"2024-02-03","sum":-5}
    {"day":"2024-02-04","sum":-1.0}
  output: "day;sum\n01.02.2024;1.234,50\n02.02.2024;-7,40\n03.02.2024;-5\n04.02.2024;-1,0\n"
local times:
  options: {columns: {at: {type: DateTime, pattern: "d.M.yyyy HH:mm", zone: Europe/Madrid}}}
  input: &local "at\n1.7.2024 10:00\n"
  rows: '{"at":"2024-07-01T10:00:00+02:00"}'
  output: *local
any space between thousands:
  options: {grouping_separator: " ", columns: {n: Long}}
  input: "n\n1\u00a0234\u202f567\n"
  rows: '{"n":1234567}'
listed columns show where the header is:
  options: {columns: [a, b]}
  input: "Bank,ACME\nA,B\nx,y\n"
  rows: '{"a":"x","b":"y"}'
a header with no records: {options: {columns: [a, b]}, input: "b,a\n", rows: "", output: "a,b\n"}
a listed column is missing: {options: {columns: [a, z]}, input: "a,b\n1,2\n", error: 'the header lacks "z"'}
a decimal comma: {options: {columns: {n: Decimal}}, input: "a;n\nx;1,5\n", error: "Check `decimal_separator`"}
a whole number with a point: {options: {columns: {n: Long}}, input: "n\n12.0\n", rows: '{"n":12}'}
thousands are no fraction: {options: {columns: {n: Long}}, input: "n\n1.000\n", error: "expected a whole number"}
a number too large: {options: {columns: {n: Long}}, input: "n\n9223372036854775808\n", error: "expected an integer from"}
a date in another order: {options: {columns: {d: Date}}, input: "d\n01/02/2024\n", error: "the `pattern` that"}
a time is not dropped: {options: {columns: {d: Date}}, input: "d\n2024-01-02 10:00\n", error: "without a time of day"}
a word for nothing: {options: {columns: {n: Long}}, input: "n\n1\nn/a\n2\n", error: "line 3, column 1, field n: expected a whole number, found \"n/a\". If that stands for no value, list it under `null`."}
