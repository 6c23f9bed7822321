# `matches`: a Java pattern, a text, and the start of that text which it matches ("-" for no match).
matches:
  - ['\d+', "12٣", "12"]
  - ['\w+', "a_1é", "a_1"]
  - ['\s+', " \t\u00a0", " \t"]
  - ['\h+', " \u00a0\n", " \u00a0"]
  - ['.*', "a\rb", "a"]
  - ['(?s).*', "a\nb", "a\nb"]
  - ['(?i)ké', "Ké", "Ké"]
  - ['(?i)é', "É", "-"]
  - ['(?i:[^a-c])x', "Bx", "-"]
  - ['(a(?i)b)c', "aBC", "-"]
  - ['[a-z&&[^aeiou]]+', "xyza", "xyz"]
  - ['[a[0-9]]+', "a1]", "a1"]
  - ['[]a-]+', "]-ab", "]-a"]
  - ['\p{Upper}\p{L}+\P{Alpha}', "Aéß1", "Aéß1"]
  - ['\Q.*\E+', ".**.", ".**"]
  - ['\x41\u0042\0103\x{1F600}\uD83D\uDE00\cI\e', "ABC😀😀\t\e", "ABC😀😀\t\e"]
  - ['a++a', "aaa", "-"]
  - ['(?>a|ab)c', "abc", "-"]
  - ['a{2,}?', "aaaa", "aa"]
  - ['^(?<tag>H|T)(?!x)$', "T\r\nmore", "T"]
  - ['a\z', "a\n", "-"]
  - ['\R\R', "\r\n\n", "\r\n\n"]
  - ['([ab])(?<c>c)\1\k<c>\11', "bcbcb1", "bcbcb1"]
  - ['([ab])\1', "ab", "-"]
  - ['(?i)(a)\1', "aA", "aA"]
  - ['.*(?<=a|bc)', "xbcd", "xbc"]
  - ['.*(?<!d|bc)', "xbcd", "xb"]
  - ['.+?\b', "ab c", "ab"]
  - ['a\B.\B', "ab c", "-"]
  - ['a\B.', "ab", "ab"]
  - ["(?x) a + [b - d ]+ \\  # note\n e", "aacb e", "aacb e"]
  - ['(?d).*', "a\rb\n", "a\rb"]
  - ['(?iu)é[α-γ]', "ÉΒ", "ÉΒ"]
  - ['\G\N{DEGREE SIGN}\p{IsLu}\p{gc=Nd}\p{IsLetter}', "°É٣ß", "°É٣ß"]

refused:
  '(a\1)': The pattern uses a reference to a group that is not complete before it, '\1', which is not supported.
  '(?<=a+)b': The pattern uses a lookbehind of varying length, '(?<=', which is not supported.
  '(?<!a{65})b': The pattern uses a lookbehind of more than 64 characters, '(?<!', which is not supported.
  '\X': The pattern uses a grapheme cluster, '\X', which is not supported.
  '(?U)a': The pattern uses a flag, '(?U)', which is not supported.
  '\N{NO SUCH THING}': In the pattern, '\N{NO SUCH THING}' is not a character.
  '\p{IsGreek}': The pattern uses a named class, '\p{IsGreek}', which is not supported.
  'a^': The pattern uses an anchor that is not at its start, '^', which is not supported.
  '(^a)+': The pattern uses an anchor in a repeated group, '^', which is not supported.
  '(?P<n>a)': In the pattern, '(?P' is not a kind of group that Java knows.
  'a{,3}': In the pattern, '{' repeats nothing. For the character itself, write [{].
  'a{3,2}': In the pattern, the counts of '{3,2}' are the wrong way round.
  '[z-a]': In the pattern, the range that starts at 'z' has no valid end.
  '[a': The pattern has a '[' that is never closed.
  '(a': The pattern has a '(' that is never closed.
  'a)': The pattern has a ')' that closes nothing.
  '\y': In the pattern, '\y' is not a valid escape.
  '(((((((((((((((((((((a)))))))))))))))))))))': The pattern nests more than 20 deep.

refused dates:
  YYYY-MM-dd: "'YYYY' in a date pattern is not supported. It is the week-based year; the calendar year is 'uuuu'."
  uuuu-MM-dd z: "'z' in a date pattern is not supported. Zone names cannot be read; an offset is 'XXX'."
  uuuu-mm-dd: The date pattern must always give the month. The month is 'M'; 'm' is the minute.
  uuuu-MM-DD: "'D' is the day of the year; the day of the month is 'd'."
  uuuu-MM[-dd]: The date pattern must always give the day.
  uuuuMMdd HH:MM: The date pattern gives the month twice, the second time as 'MM'.
  uuuuMMdd hh:mm: A 12-hour clock needs both 'h' and 'a'. The 24-hour clock is 'H', with no 'a'.
  uuuuMMdd HH:mm:SS: The date pattern gives the fraction but not the second.
  dMuuuu: Nothing shows where 'M' begins. Double the letters before it.
  uuuuMMdd'T: The date pattern has a quote that is never closed.
