# The test defines the parameters, variables and files that these use.
filled in:
  "${param:colour} ${lay:colour}": red red
  "${param: colour }": red
  "${param:shade}": dark red
  "${param:colour:-blue}": red
  "${param:absent:-blue}": blue
  "${param:empty:-blue}": blue
  "a${param:empty}b": ab
  "a${param:absent:-}b": ab
  "${env:TOWN}": Zürich
  "${env:UNSET:-a:-b}": "a:-b"
  "${env:UNSET:-${param:absent:-${env:TOWN}}}": Zürich
  "${env:TOWN:-${env:UNSET}}": Zürich
  '${env:TOWN:-{"a": 1}}': Zürich
  '${env:UNSET:-{"a": 1}}': '{"a": 1}'
  "${env:TRICKY}": "${param:colour}"
  "${file:token.txt}": "${env:TOWN}"
  "${file:absent.txt:-none}": none
  "${sys:user.home}": /home/ada
  "${sys:absent:-none}": none
  "$${env:TOWN}": "${env:TOWN}"
  "${env:UNSET:-$${env:TOWN}}": "${env:TOWN}"
  "${filename:toUpper()} #{x} $x $$ ${ }": "${filename:toUpper()} #{x} $x $$ ${ }"

refused:
  "${param:color}": "${param:color} has no value. Add it under 'parameters', or use --set. Did you mean 'colour'?"
  "${env:UNSET}": "${env:UNSET} has no value. Set the environment variable UNSET, or add a default after ':-'."
  "${file:absent.txt}": "${file:absent.txt} has no value. Cannot read FOLDER/absent.txt: No such file or directory."
  "${file:latin.txt}": latin.txt is not UTF-8 text. Save it as UTF-8.
  "${sys:user.hom}": "${sys:user.hom} has no value. Did you mean 'user.home'?"
  "${env:}": "${env:} needs a name after the colon."
  "${env:TOWN": "'${env:' is never closed. Write '$${env:' to keep it as text."
  "${param:loop}": Parameter 'loop' refers to itself.
  "${param:sample}": Parameter 'sample' is a placeholder. Replace it with your own value.
  "${attr:a'b}": An attribute's name has letters, digits, spaces and . _ - only.
  "${attr:a:-${msg:b}}": The default of a per-message macro cannot be another one.
  "${date:YYYY}": "'YYYY' in a date pattern is not supported. It is the week-based year; the calendar year is 'uuuu'."
  "${date:%d}": "A date pattern is written like yyyy-MM-dd, without '%'."
  "${date:ss.S}": NiFi 1 cannot write 'S'. Use 'SSS'.
  "${date:dd'T}": The date pattern has a quote that is never closed.
